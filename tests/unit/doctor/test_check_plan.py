"""What the role ib_check plans."""

import subprocess
import sys

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._findings.node import Declared, Expect
from ansible_collections.ibstack.infiniband.plugins.module_utils._ib_check import library, memory
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.roles import COLLECTION
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ib_check import installation, planner, program
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._subnet.virtual import guid_prefix
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.checked_host import context
from tests.support.plans import commands, views
from tests.support.sysfs import NO_CABLE, Tree

TIMED = {"ib_check_textfile_dir": "/var/lib/metrics/"}
RUNNING = {"exists": True, "active": "active", "enabled": "enabled"}


def plan(**given):
    return planner.plan(context({}, **given))


def installed(**variables):
    files = {
        each["path"]: {key: each[key] for key in ("content", "mode")} for each in views(plan(**variables))["write"]
    }
    return {"files": files, "libraries": {program.release(): program.release()}, "timer": RUNNING}


def test_a_converged_host_has_no_steps():
    assert plan(**installed(**TIMED), **TIMED)["steps"] == []


def test_a_host_that_the_inventory_does_not_mention_is_neither_read_nor_changed():
    unset = context({}, ib_check_enabled=None, **installed())
    assert planner.request(unset.settings) == planner.Request()
    assert planner.plan(unset) == {}


def test_a_run_that_does_not_use_the_role_imports_only_its_planner():
    code = (
        "import sys; from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core import roles\n"
        "roles.planners(); print(*sorted(name.rpartition('.')[2] for name in sys.modules if '._ib_check.' in name))"
    )
    said = subprocess.run([sys.executable, "-c", code], cwd=COLLECTION / "collections", capture_output=True, text=True)
    assert said.stdout.split() == ["planner"]


def test_the_library_is_the_doctors_own_source():
    top = COLLECTION / "plugins/module_utils"
    for file in [*top.glob("_facts/**/*.py"), *top.glob("_findings/**/*.py")]:
        assert program.sources()[str(file.relative_to(top))] == file.read_text()


def test_a_damaged_library_is_installed_again_and_an_old_one_outlasts_the_change():
    state, new = installed(), program.release()
    assert plan(**state | {"libraries": {new: "other"}})["work"]["release"] == new
    launcher = state["files"][planner.COMMAND]
    launcher["content"] = launcher["content"].replace(new, "0ld")
    assert plan(**state | {"libraries": {"0ld": "0ld", "older": "older"}})["work"]["keep"] == [new, "0ld"]


def test_turning_it_off_removes_only_what_the_role_wrote():
    state = installed(**TIMED)
    state["files"][planner.FOR_SLURM] = {"content": "#!/bin/sh\nibstack-check --slurm; ours\n", "mode": "0755"}
    found = plan(**state, ib_check_enabled=False)
    assert sorted(views(found)["remove"]) == sorted(set(planner.FILES) - {planner.FOR_SLURM})
    assert found["work"]["remove"] == ["/var/lib/metrics/ibstack.prom", memory.DIRECTORY, installation.LIBRARIES]
    assert "nhc.conf" in found["warnings"][0]


def test_metrics_do_not_stay_behind_in_the_old_directory():
    found = plan(**installed(**TIMED), ib_check_textfile_dir="/srv/new")
    assert found["work"]["remove"] == ["/var/lib/metrics/ibstack.prom"]
    assert commands(found, "restart") == [["systemctl", "restart", planner.TIMER]]


@pytest.mark.parametrize("enabled", [True, False])
def test_nothing_live_is_touched_without_activation(enabled):
    found = plan(**{} if enabled else installed(**TIMED), **TIMED, ib_check_enabled=enabled, ib_activate=False)
    everything = [*commands(found), *(each["argv"] for each in found["work"]["commands"])]
    verb = "enable" if enabled else "disable"
    assert [argv for argv in everything if argv[0] == "systemctl"] == [["systemctl", "--root=/", verb, planner.TIMER]]


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("ib_check_enabled", "maybe"),
        ("ib_check_textfile_dir", "metrics"),
        ("ib_check_textfile_dir", "/var/lib/%h $HOME"),
        ("ib_check_textfile_dir", "/var/lib/metrics/ib.prom"),
        ("ib_check_interval", 0),
        ("ib_check_timeout", 60),
        ("ib_check_slurm_path", "bin"),
    ],
)
def test_bad_input(variable, value):
    inputs = Inputs("cn1", {"ib_check_enabled": " Yes", variable: value})
    planner.settings(inputs)
    assert [line.split()[0] for line in inputs.refusals] == [variable]


@settings(max_examples=30)
@given(st.lists(st.text(), max_size=3).map(tuple), st.text(), st.none() | st.floats(0, 1600))
def test_any_text_reaches_the_command_as_it_is(names, path, rate):
    expect = Expect(rate_gbps=rate, interfaces=names, declared=tuple(Declared(name, names) for name in names))
    text = program.launcher("/usr/bin/python3", expect, {"slurm_path": path}, "")
    found = {}
    exec(
        text[: text.rindex("gc.disable()")].replace("from ibstack.", f"from {Expect.__module__.split('._')[0]}.", 2),
        found,
    )
    assert (found["expect"](), found["SETTINGS"]) == (expect, {"slurm_path": path})
    assert text.isascii()


def test_every_source_of_the_library_loads_without_typing_and_without_ansible(tmp_path):
    library.install(str(tmp_path / "release"), program.sources())
    names = [path.removesuffix(".py").replace("/", ".") for path in program.sources() if "__init__" not in path]
    code = "import sys; sys.path.insert(0, '.'); from ibstack._ib_check import compiled, untyped\n"
    code += "sys.meta_path.insert(0, compiled.Importer(sys.path.pop(0)))\n"
    code += "sys.modules['typing'] = untyped.Typing('typing')\n" + "\n".join(f"import ibstack.{name}" for name in names)
    subprocess.run([sys.executable, "-IS", "-c", code], cwd=tmp_path / "release", check=True)


def launcher_of(tree, manager_port=None, systemd=True, **variables):
    host = context(tree.facts(), **variables)
    host.settings["opensm"]["ports"] = [{"port": manager_port, "options": []}] if manager_port else []
    host.system["systemd"] = systemd
    return next(each["content"] for each in views(planner.plan(host))["write"] if each["path"] == planner.COMMAND)


@pytest.mark.parametrize("given", [{"ib_adapter_vfs": 1}, {"manager_port": "all"}, {"manager_port": "mlx5_0"}])
def test_the_expectations_do_not_follow_the_links(tmp_path, given):
    tree = Tree(tmp_path)
    card = tree.adapter("mlx5_0", tree.pci("0000:03:00.0"))
    ports = [card.port(), card.port()]
    tree.virtual_function("mlx5_2", card, int(guid_prefix("cn1", "0000:03:00.0") + "00", 16))
    healthy = launcher_of(tree, **given)
    for port in ports:
        tree.files(port.directory, NO_CABLE)
        assert launcher_of(tree, **given) == healthy


def test_a_managers_own_port_is_expected_but_not_that_of_an_images_builder(tmp_path):
    tree = Tree(tmp_path)
    tree.adapter().port(**NO_CABLE)
    assert "named_ports=()" not in launcher_of(tree, "mlx5_0")
    assert "named_ports=()" in launcher_of(tree, "mlx5_0", systemd=False, ib_activate=False)
