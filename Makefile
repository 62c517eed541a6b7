# Run as root on Debian 12. Each target installs what it needs.

# The ansible-core to test with, and the Python to run it on: make test CORE=2.22 PYTHON=python3.13
CORE ?= 2.19
PYTHON ?= python3
# One part of test-all: core, stacks, network, doctor or rollout.
AREA ?=
IMAGE ?= debian12
# Vendor media of your own, as files or directories, for test-all to try on IMAGE.
MEDIA ?=

VENV := .venv-$(CORE)
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
PYTEST := python -m pytest --durations=10

.PHONY: demo test test-all lint unit molecule bench reference build clean packages

demo: $(VENV)/.ready
	@tools/install-packages tools/apt/lab.txt
	python -m lab demo

test: lint packages
	$(PYTEST) -m "not long" tests/unit tests/integration tests/lab

test-all: export IBSTACK_MEDIA = $(MEDIA)
test-all: export IBSTACK_MEDIA_IMAGE = $(IMAGE)
test-all: lint packages
ifeq ($(AREA),)
	$(PYTEST) tests/unit tests/integration tests/lab
else
	@test -d "tests/unit/$(AREA)" || { echo "AREA is $(AREA). Choose from:" $$(ls tests/unit); exit 2; }
	$(PYTEST) $(wildcard tests/unit/$(AREA) tests/integration/$(AREA) tests/lab/test_$(AREA)_*.py)
endif

unit: $(VENV)/.ready packages
	$(PYTEST) tests/unit

# The scenarios that need no stand-in, on an image of your own, which has systemd, sshd and /usr/bin/python3.
molecule: $(VENV)/.ready
	@tools/install-packages tools/apt/containers.txt
	IBSTACK_IMAGE=$(IMAGE) molecule test --scenario-name core_system
	IBSTACK_DEB_IMAGE=$(IMAGE) IBSTACK_EL_IMAGE=$(IMAGE) IBSTACK_SUSE_IMAGE=$(IMAGE) molecule test --scenario-name stacks_inbox

lint: $(VENV)/.ready
	ruff check .
	ruff format --check .
	mypy
	ANSIBLE_HOME=$(CURDIR)/.ansible ANSIBLE_COLLECTIONS_PATH=$(CURDIR)/collections ansible-lint </dev/null

bench: $(VENV)/.ready packages
	python -m bench.check
	python -m bench.fabric
	python -m bench.planning
	python -m bench.runs

reference: $(VENV)/.ready
	python -m tools.reference
	python -m tools.findings

build: $(VENV)/.ready
	ansible-galaxy collection build --force --output-path build

clean:
	rm -rf .venv-* build

packages:
	@tools/install-packages tools/apt/*.txt

$(VENV)/.ready: $(wildcard tools/pip/*.txt)
	@tools/install-packages tools/apt/base.txt
	$(PYTHON) -m venv --clear $(VENV)
	$(VENV)/bin/python -m pip install --quiet "ansible-core==$(CORE).*" $(addprefix -r ,$^)
	@touch $@
