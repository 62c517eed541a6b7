# SPDX-License-Identifier: GPL-3.0-or-later
"""What the probe and the wait cost, on a clock that does not really pass. The lab runs them against opensm."""

import time

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._ib_health import probe as ib_health
from ansible_collections.ibstack.infiniband.plugins.module_utils._ib_health import readiness as _readiness
from ansible_collections.ibstack.infiniband.plugins.module_utils._subnet import answers as subnet_answers
from ansible_collections.ibstack.infiniband.plugins.module_utils._subnet.managers import Answer

from tests.support.sysfs import NO_CABLE, NO_MANAGER, Tree


class World:
    def __init__(self, tree):
        self.tree, self.now, self.asked, self.alive, self.events = tree, 0.0, [], True, {}

    def sleep(self, seconds):
        self.now += seconds
        for moment in sorted(each for each in self.events if each <= self.now):
            self.tree.write(*self.events.pop(moment))

    def master(self, device, port):
        self.asked.append((device, port))
        return Answer(self.alive, None)

    def probe(self, interval=2):
        return ib_health.probe(self.tree.host(), self.tree.facts(), {"interval": interval})

    def wait(self, ports=(), interfaces=()):
        return _readiness.wait(self.tree.host(), ["mlx5_0"], 1, list(ports), list(interfaces), 60)


@pytest.fixture
def world(tmp_path, monkeypatch):
    made = World(Tree(tmp_path))
    monkeypatch.setattr(time, "sleep", made.sleep)
    monkeypatch.setattr(time, "monotonic", lambda: made.now)
    monkeypatch.setattr(subnet_answers, "master", made.master)
    monkeypatch.setattr(subnet_answers, "manager_at", lambda *where: None)
    return made


def test_one_question_for_each_active_infiniband_port_and_no_pause(world):
    card = world.tree.adapter()
    card.port(counters={"link_downed": 1})
    card.port(counters={"symbol_error": 9}, **NO_CABLE)
    card.port(**NO_MANAGER)
    card.port(link_layer="Ethernet")
    world.tree.adapter("scif0", pci=False).port()
    assert world.probe() == {"managers": {"mlx5_0 port 1": {"answers": True, "reason": None}}, "counters": None}
    assert (world.asked, world.now) == ([("mlx5_0", 1)], 0)


@pytest.mark.parametrize(("later", "growth"), [(12, {"symbol_error": 3}), (9, {}), (0, {}), ("N/A (no PMA)", {})])
def test_counters_that_have_erred_are_watched(world, later, growth):
    port = world.tree.adapter().port(counters={"symbol_error": 9})
    assert world.probe(interval=0)["counters"] is None
    world.events[1] = (f"{port.directory}/counters/symbol_error", later)
    assert world.probe()["counters"] == {"seconds": 2, "growth": {"mlx5_0 port 1": growth}}


@pytest.mark.parametrize(
    ("first_key", "state", "virtual", "answers"),
    [
        ("0xffff", None, False, False),
        ("0x7fff", "master", False, False),
        ("0x8010", "master", False, True),
        ("0x8010", "standby", False, False),
        ("0x8010", None, False, False),
        ("0x8010", None, True, None),
    ],
)
def test_silence_in_a_tenants_partition_is_no_proof(world, monkeypatch, first_key, state, virtual, answers):
    card = world.tree.adapter()
    card.port(pkeys=[first_key, "0x7fff"])
    if virtual:
        world.tree.link(f"{card.parent}/physfn", world.tree.pci("0000:05:00.0"))
    world.alive = False
    monkeypatch.setattr(subnet_answers, "manager_at", lambda *where: state and {"state": state})
    assert world.probe()["managers"]["mlx5_0 port 1"]["answers"] is answers


def test_the_wait_ends_when_all_is_up_and_asks_only_then(world):
    port = world.tree.adapter().port(**NO_MANAGER).interface("ib0", carrier=0)
    world.events = {3: (f"{port.directory}/state", "4: ACTIVE"), 5: ("/sys/class/net/ib0/carrier", 1)}
    assert world.wait(interfaces=["ib0"])
    assert (world.now, len(world.asked)) == (5, 1)


def test_the_wait_is_bounded_and_spares_a_silent_manager(world):
    world.tree.adapter().port()
    world.alive = False
    assert not world.wait()
    assert world.now == pytest.approx(60)
    assert 10 <= len(world.asked) <= 41


def test_another_port_does_not_end_the_wait_for_a_named_one(world):
    card = world.tree.adapter()
    card.port()
    card.port(**NO_CABLE)
    assert not world.wait(ports=["mlx5_0 port 2"])
    assert world.asked == []
