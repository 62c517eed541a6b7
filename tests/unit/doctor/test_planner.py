# SPDX-License-Identifier: GPL-3.0-or-later
"""What ib_health expects of a host, when it waits, and when it will not judge."""

import pytest
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.context import Context
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.variables import settings_of
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ib_health import planner

from tests.support.sysfs import NO_CABLE, NO_MANAGER, Tree

ALIVE = {"managers": {f"mlx5_0 port {number}": {"answers": True} for number in (1, 2)}, "counters": None}


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


def read(variables, group="ib_nodes"):
    return settings_of(Inputs("cn1", variables, {group: ["cn1"]}))


def plan(tree, variables=None, group="ib_nodes", probe=ALIVE, **context):
    record = read(variables or {}, group)
    assert not record["refusals"]
    return planner.plan(Context("cn1", record["settings"], tree.facts(), probe=probe, **context))


def ids(made):
    return [finding["id"] for finding in made["findings"]]


def test_a_healthy_host_does_not_wait(tree):
    tree.adapter().port()
    made = plan(tree)
    assert (made["checked"], made["findings"], made["wait"], made["expected"]) == (True, [], None, ["mlx5_0/1"])


@pytest.mark.parametrize(
    ("variables", "group"),
    [
        ({"ipoib_interfaces": [{"name": "ib1"}]}, "ib_nodes"),
        ({"opensm_ports": ["ib1"]}, "ib_subnet_managers"),
    ],
)
def test_a_port_that_another_role_uses_is_expected(tree, variables, group):
    card = tree.adapter()
    card.port().interface("ib0")
    card.port(**NO_CABLE).interface("ib1", carrier=0)
    assert ids(plan(tree, {}, group)) == []
    made = plan(tree, variables, group)
    assert (ids(made), made["wait"]["ports"]) == (["link-down"], ["mlx5_0 port 2"])


def test_each_declared_rail_needs_a_port(tree):
    tree.adapter().port().interface("ib0")
    assert ids(plan(tree, {"ipoib_interfaces": [{"name": "ib0"}, {"name": "ib1"}]})) == ["adapter-absent"]


def test_a_virtual_function_stands_in_for_no_rail(tree):
    physical, virtual = tree.pci("0000:03:00.0"), tree.pci("0000:03:00.1")
    tree.link(f"{virtual}/physfn", physical)
    tree.adapter("mlx5_2", virtual).port().interface("ib2")
    two = {"ib_health_expect": {"ports": 2}}
    probe = {"managers": {f"mlx5_{number} port 1": {"answers": True} for number in (0, 2)}}
    assert plan(tree, probe=probe)["expected"] == ["mlx5_2/1"]
    card = tree.adapter("mlx5_0", physical)
    card.port()
    assert ids(plan(tree, two, probe=probe)) == ["adapter-absent"]
    assert ids(plan(tree, {**two, "ipoib_interfaces": [{"name": "ib2"}]}, probe=probe)) == ["adapter-absent"]
    assert ids(plan(tree, {"ipoib_interfaces": [{"name": "ib2"}]}, probe=probe)) == []
    card.port(**NO_CABLE)
    made = plan(tree, two, probe=probe)
    assert (ids(made), made["wait"]["devices"]) == (["link-down"], ["mlx5_0"])


def test_a_host_that_was_not_probed_is_not_called_healthy(tree):
    tree.adapter().port()
    assert ids(plan(tree, probe=None)) == ["manager-not-checked"]


@pytest.mark.parametrize(("variables", "context"), [({"ib_activate": "no"}, {}), ({}, {"final": False})])
def test_an_image_or_a_host_with_changes_to_come_is_not_judged(tree, variables, context):
    made = plan(tree, variables, **context)
    assert (made["checked"], made["findings"], made["wait"]) == (False, [], None)
    assert made["unchecked"]


def test_an_image_sends_nothing():
    assert planner.request(read({"ib_activate": False})["settings"]).probe is None


def test_it_waits_for_what_may_still_come_up(tree):
    card = tree.adapter()
    card.port(**NO_MANAGER).interface("ib0", ["10.0.0.1/16"], carrier=0)
    card.port(**NO_CABLE).interface("ib1", ["10.1.0.1/16"], carrier=0)
    wanted = {"devices": ["mlx5_0"], "count": 1, "ports": [], "interfaces": ["ib0"], "timeout": 15}
    assert plan(tree, {"ib_health_wait": " 15"})["wait"] == wanted
    assert plan(tree, {"ib_health_wait": 0})["wait"] is None
    assert plan(tree, check_mode=True)["wait"] is None


def test_it_does_not_wait_for_what_will_not_change(tree):
    tree.adapter().port()
    made = plan(tree, {"ib_health_expect": {"ports": 2, "rate_gbps": 400}})
    assert (ids(made), made["wait"]) == (["adapter-absent", "link-slow"], None)


@pytest.mark.parametrize(
    "typed",
    [
        {"ports": "2", "rate_gbps": "200", "width": "4"},
        {" ports": 2.0, "rate_gbps": " 200 Gb/s", "width": "4X"},
        {"ports": 2, "rate_gbps": "200G", "width": "x4"},
    ],
)
def test_values_as_people_type_them(typed):
    assert read({"ib_health_expect": typed})["settings"]["ib_health"]["expect"] == {
        "ports": 2,
        "rate_gbps": 200,
        "width": 4,
        "counted": True,
    }


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("ib_health_expect", {"port": 2}, "Write 'ports'"),
        ("ib_health_expect", {"ports": -1}, "at least 0"),
        ("ib_health_expect", {"ports": True}, "not a whole number"),
        ("ib_health_expect", {"rate_gbps": "HDR"}, "for rate_gbps"),
        ("ib_health_expect", 2, "not a dictionary"),
        ("ib_health_wait", "long", "not a whole number"),
        ("ib_health_interval", 86400, "at most 3600"),
    ],
)
def test_bad_input(variable, value, words):
    (refusal,) = read({variable: value})["refusals"]["ib_health"]
    assert variable in refusal
    assert words in refusal


def test_interfaces_on_one_cable_ask_for_one_port(tree):
    for number, half in enumerate(tree.socket_direct()):
        half.interface(f"ib{number}")
    tree.virtual_function("mlx5_2", tree.adapters[0]).interface("ib2")
    names = [{"name": f"ib{number}"} for number in range(4)]
    probe = {"managers": {"mlx5_0 port 1": {"answers": True}}}
    assert ids(plan(tree, {"ipoib_interfaces": names[:3]}, probe=probe)) == []
    assert ids(plan(tree, {"ipoib_interfaces": names}, probe=probe)) == ["adapter-absent"]
