# SPDX-License-Identifier: GPL-3.0-or-later
"""Which ports ask the fabric, through which device, and how often."""

import time

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._fabric import survey
from ansible_collections.ibstack.infiniband.plugins.module_utils._ib_health import probe, readiness
from ansible_collections.ibstack.infiniband.plugins.module_utils._ib_rollout.spare import objection
from ansible_collections.ibstack.infiniband.plugins.module_utils._subnet import answers as subnet_answers
from ansible_collections.ibstack.infiniband.plugins.module_utils._subnet import managers, ports
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.commands import Result

from tests.support.sysfs import NO_MANAGER, Tree

ANSWER, SILENCE = Result(0, "SA ClassPortInfo:", ""), Result(110, "", "Failed to query SA:ClassPortInfo")
SUMMARY = Result(0, "## Summary: 2 nodes checked", "")
SMINFO = Result(0, "sminfo: sm lid 1 sm guid 0x1, activity count 1 priority 5 state 3 SMINFO_MASTER", "")


@pytest.fixture
def tree(tmp_path, monkeypatch):
    made = Tree(tmp_path)
    monkeypatch.setattr(managers, "Host", made.host)
    return made


@pytest.fixture
def asked(monkeypatch):
    places = []
    monkeypatch.setattr(subnet_answers, "master", lambda *place: places.append(place) or managers.Answer(True, None))
    monkeypatch.setattr(managers, "managers", lambda *place: places.append(place) or [])
    return places


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(time, "sleep", taken.append)
    return taken


def test_1024_virtual_functions_cost_no_query(tree, asked):
    card = tree.socket_direct()[0].adapter
    tree.nvswitch_bridge()
    for number in range(1024):
        tree.virtual_function(f"mlx5_{number + 2}", card)
    facts = tree.facts()
    probe.probe(tree.host(), facts, {"interval": 0})
    managers.by_port(facts["devices"])
    assert asked == [("mlx5_0", 1)] * 2


def test_a_guest_asks_nothing_and_is_not_kept_waiting(tree, asked):
    tree.virtual_function("mlx5_0")
    assert probe.probe(tree.host(), tree.facts(), {"interval": 0})["managers"]["mlx5_0 port 1"]["answers"] is None
    assert readiness.wait(tree.host(), ["mlx5_0"], 1, [], [], 0)
    assert asked == []


def test_only_fabric_ports_are_waited_for(tree):
    bridge = tree.nvswitch_bridge(**NO_MANAGER)
    tree.virtual_function("mlx5_1", state="1: DOWN")
    assert ports.unmanaged(ports.read(tree.host())) == []
    tree.files(bridge[0].directory, {"state": "4: ACTIVE"})
    tree.adapter().port(**NO_MANAGER)
    assert [port["name"] for port in ports.unmanaged(ports.read(tree.host()))] == ["mlx5_0/1"]


def test_the_manager_of_nvlink_holds_no_rollout_back(tree):
    tree.nvswitch_bridge(cap_mask="0x2651e84a")
    assert objection(tree.facts()["devices"], lambda argv, timeout: SILENCE) is None


@pytest.mark.parametrize(
    ("program", "device", "port"),
    [
        ("sminfo", "rail", "2"),
        ("smpquery", "rail", "2"),
        ("ibnetdiscover", "rail", "2"),
        ("saquery", "mlx5_0", "1"),
        ("ibqueryerrors", "mlx5_0", "1"),
    ],
)
def test_each_tool_gets_the_device_that_it_can_use(tree, program, device, port):
    _data, planes = tree.multi_plane(planes="rail")
    tree.files(planes[0].directory, {"phys_state": "2: Polling"})
    assert managers.command(program, "mlx5_0", 1) == [program, "-C", device, "-P", port]


def test_a_manager_on_a_plane_is_seen_on_its_port(tree):
    _data, planes = tree.multi_plane()
    tree.files(planes[0].directory, {"cap_mask": "0x2651e84a"})
    assert [(port["name"], port["is_sm"]) for port in ports.read(tree.host(), "mlx5_0")] == [("mlx5_0/1", True)]


@pytest.mark.parametrize(("lost", "alive"), [(0, True), (1, True), (2, True), (3, False)])
def test_a_lost_packet_is_no_dead_manager(pauses, lost, alive):
    replies = [SILENCE] * lost + [ANSWER]
    assert managers.master("mlx5_0", 1, runner=lambda argv, timeout: replies.pop(0)).alive is alive
    assert len(set(pauses)) == min(lost, 2)


def test_a_lost_packet_hides_no_standby(pauses):
    record = "SMInfoRecord dump:\n LID..{0}\n GUID..0x{0}\n Priority..5\n SMState..{1}\n"
    replies = [SILENCE, SMINFO, Result(0, record.format(1, 3) + record.format(2, 2), "")]
    found = managers.managers("mlx5_0", 1, runner=lambda argv, timeout: replies.pop(0))
    assert [one["state"] for one in found] == ["master", "standby"]


@pytest.mark.parametrize(
    ("nodes", "old", "scans"), [(9, False, [(True, 300)]), (8000, True, [(True, 1200), (False, 1200)])]
)
def test_a_scan_needs_no_path_table_and_gets_time_by_the_fabrics_size(monkeypatch, nodes, old, scans):
    runs = []

    def run(argv, timeout):
        if argv[0] == "ibnetdiscover":
            return Result(0, 'Ca\t1 "H-1"\n' * nodes, "")
        runs.append(("--skip-sl" in argv, timeout))
        return Result(2, "", "ibqueryerrors: unrecognized option '--skip-sl'") if old and runs[-1][0] else SUMMARY

    monkeypatch.setattr(survey, "run", run)
    monkeypatch.setattr(survey, "_ask_managers", lambda record, known: [{"state": "master"}])
    (subnet,) = survey.survey([{"device": "mlx5_0", "port": 1, "guid": None}], [], 0, 300)
    assert (runs, subnet["problems"]) == (scans, {})
