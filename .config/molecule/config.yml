---
# What every scenario under molecule/ starts from. It runs site.yml in check mode, for real and again, and then the
# scenario's tests/. A scenario's molecule.yml needs only `platforms`, each with name, image and groups, and perhaps
# install (Debian packages) and setup (shell text). `make test` finds it through a test that calls `scenario(name)`.
# Molecule's start-up costs about 30 s a scenario, so put matrices on `Cluster`.
# stacks_lnet, stacks_mixed and stacks_mpss get their media from tests/integration/stacks/test_mpss_scenarios.py.
prerun: false
dependency:
  name: galaxy
  enabled: false
driver:
  name: default
  options:
    managed: true
provisioner:
  name: ansible
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
    ANSIBLE_INJECT_FACT_VARS: "false"
  config_options:
    defaults:
      callback_result_format: yaml
      display_skipped_hosts: false
      interpreter_python: auto_silent
    ssh_connection:
      pipelining: true
  inventory:
    group_vars:
      all:
        ib_activate: false
  playbooks:
    create: ../_shared/create.yml
    destroy: ../_shared/destroy.yml
    converge: ../../playbooks/site.yml
verifier:
  name: testinfra
  options:
    p: no:cacheprovider
scenario:
  test_sequence: [destroy, create, prepare, check, converge, idempotence, verify, destroy]
