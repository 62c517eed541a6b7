from types import SimpleNamespace

import pytest
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core import interpreter, refusals, roles, values
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.planning import HostPlanner, unfit
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.variables import misspelt

NOTHING = {key: {} for key in ("facts", "system", "packages", "files", "units", "probes")}


def preflight(monkeypatch, **plans):
    monkeypatch.setattr(roles, "planners", lambda: {role: SimpleNamespace(plan=plan) for role, plan in plans.items()})
    return HostPlanner("cn1", {}, NOTHING).preflight(list(plans))


def converged(context):
    return {}


def busy(context):
    return {"steps": ["work"]}


def lacks_ib0(context):
    if context.final:
        context.refuse("name", "ib0", "there is none", "Choose another")


def always_refuses(context):
    context.refuse("mtu", 9, "too small", "Raise it")


def test_a_converged_host_runs_no_role(monkeypatch):
    assert preflight(monkeypatch, ofed=converged, ipoib=converged) == ([], [])


def test_roles_after_one_with_steps_look_again(monkeypatch):
    assert preflight(monkeypatch, ofed=converged, opensm=busy, ipoib=lacks_ib0) == (["opensm", "ipoib"], [])


def test_a_refusal_that_other_hosts_might_lift_is_left_to_the_role(monkeypatch):
    assert preflight(monkeypatch, ofed=converged, ipoib=lacks_ib0) == (["ipoib"], [])


def test_a_late_role_refuses_before_an_early_one_runs(monkeypatch):
    assert preflight(monkeypatch, ofed=busy, ipoib=always_refuses)[1] == ["mtu is 9: too small. Raise it."]


@pytest.mark.parametrize(
    ("run", "skip", "expected"),
    [
        (["ipoib", "ofed"], [], ["ofed", "ipoib"]),
        (["all"], ["ofed", "mpss", "gpudirect", "ufm", "lnet"], ["rdma_tuning", "opensm", "ipoib", "ib_health"]),
        (["other"], [], []),
    ],
)
def test_tags_select_roles(run, skip, expected):
    assert roles.selected_by_tags(run, skip) == expected


@pytest.mark.parametrize(
    ("host", "variables", "address"),
    [
        ("cn1", {"ib_management_address": " 10.0.0.7/16", "ansible_host": "10.1.1.1"}, "10.0.0.7"),
        ("cn1", {"ansible_host": "10.1.1.1"}, "10.1.1.1"),
        ("10.2.2.2", {}, "10.2.2.2"),
        ("cn1", {"ansible_host": "cn1.example.org"}, None),
    ],
)
def test_management_address(host, variables, address):
    assert Inputs(host, variables).common["management_address"] == address


def test_a_secret_is_not_shown():
    inputs = Inputs("cn1", {"key": "hunter2"})
    inputs.get("key", values.guid, secret=True)
    assert inputs.refusals[0].startswith("key is (not shown): it is not a GUID")


def test_equal_refusals_share_a_line():
    by_host = {f"cn{n:03}": ["same."] for n in range(1, 1001)} | {"io1": ["other."], "io2": ["other."]}
    assert refusals.listing(by_host) == "cn[001-1000]: same.\nio1, io2: other."


def test_unsupported_and_unprivileged():
    assert 'is "arch"' in unfit({"family": None, "distribution": "arch", "root": True})[0]
    assert "--become" in unfit({"family": "debian", "root": False})[0]
    assert unfit({"family": "debian", "root": True}) == []


def test_every_unknown_variable_with_our_prefix_is_reported_with_the_nearest_name():
    near, far = misspelt(["ib_activte", "ib_activate", "ib_rack", "nginx_port", "ib_serial"])
    assert "ib_activte" in near and near.endswith("ib_activate?")
    assert far.startswith("ib_rack is not a variable") and "Did you mean ib_" in far


def test_the_interpreter_must_suit_the_core():
    found = "python 3.6 /usr/bin/python3\r\npython 3.9 /usr/bin/python3.9\r\n"
    assert interpreter.usable(found, "2.16.20") == "/usr/bin/python3"
    assert interpreter.usable(found, "2.22.0") == "/usr/bin/python3.9"
    assert "ansible-core 2.16" in interpreter.advice("cn1", "auto", None, "2.19.1")
