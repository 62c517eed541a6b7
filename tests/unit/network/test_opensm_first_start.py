"""The host's second look before a first start, on a port that no manager had reached when it was observed."""

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._opensm import service

from tests.support.sysfs import NO_CABLE, NO_MANAGER, Tree

OURS = {"known": ["0x00000000000000aa"], "names": ["cn2"], "service": "opensm.service"}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Gives the systemctl calls, and the failure if there was one."""

    def carry_out(files, master=None, description="MF0;leaf1"):
        tree, calls = Tree(tmp_path), []
        tree.adapter("mlx5_0").port(**files)
        seen = [{"guid": master, "lid": 1, "priority": 8, "state": "master"}] if master else []
        monkeypatch.setattr(service, "SWEEP", 0)
        monkeypatch.setattr(service, "systemctl", lambda *words: calls.append(words[0]))
        monkeypatch.setattr(service.managers, "managers", lambda *port: seen)
        monkeypatch.setattr(service.managers, "description", lambda *port: description)
        monkeypatch.setattr(service.configuration, "done", lambda unit, guid: None)
        monkeypatch.setattr(service.Instance, "_runs", lambda self: False)
        monkeypatch.setattr(service.Instance, "_settle", lambda self, log, swept: None)
        guid = tree.facts()["devices"][0]["ports"][0]["guid"]
        spec = {"unit": "u", "guid": guid, "device": "mlx5_0", "action": "start", "log": None, "look_first": OURS}
        try:
            service.Instance(tree.host(), spec, 0).carry_out()
        except service.Failure as failure:
            return calls, str(failure)
        return calls, None

    return carry_out


def test_a_switch_that_swept_meanwhile_is_not_displaced(start):
    calls, failure = start({}, "0x00000000000000bb")
    assert calls == ["disable"] and "MF0;leaf1" in failure


def test_nothing_waits_for_a_cable_unseen(start):
    calls, failure = start(NO_CABLE)
    assert calls == ["disable"] and "has no link" in failure


@pytest.mark.parametrize(
    "fabric", [(NO_MANAGER,), ({}, "0x00000000000000aa"), ({}, "0x00000000000000bb", "cn2 mlx5_0")]
)
def test_it_starts_alone_or_beside_its_peers(start, fabric):
    assert start(*fabric) == (["restart"], None)


@pytest.mark.parametrize(("before", "after"), [({"untried": ["a", "b"]}, [["b"]]), ({"untried": ["b"]}, []), ({}, [])])
def test_a_manager_that_has_come_up_marks_its_port(monkeypatch, before, after):
    written = []
    monkeypatch.setattr(service.configuration.RECORD, "find", lambda: {"pending": {"other": "restart"}, **before})
    monkeypatch.setattr(service.configuration.RECORD, "write", lambda state: written.append(state["untried"]))
    service.configuration.done("u", "a")
    assert written == after
