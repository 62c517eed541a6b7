# SPDX-License-Identifier: GPL-3.0-or-later
"""When the guard decides, on a clock that only sleep moves."""

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._guard import watch as guard
from hypothesis import given
from hypothesis import strategies as st

TIMEOUT = 300
NEVER = float("inf")


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        assert self.now < 24 * 3600, "the guard never decides"


def decide(dead, locked=lambda now: False):
    """Whether it restores, and when. Both arguments are functions of the time."""
    clock = Clock()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(guard, "time", clock)
        patch.setattr(guard, "fault", lambda paths: "dead" if dead(clock.now) else None)
        patch.setattr(guard, "_lock_is_held", lambda: locked(clock.now))
        return guard.watch({"timeout": TIMEOUT, "paths": []}) is not None, clock.now


@pytest.mark.parametrize(
    ("dead_from", "dead_until", "restores", "when"),
    [(NEVER, NEVER, False, 300), (0, NEVER, True, 300), (0, 290, False, 590), (290, NEVER, True, 590)],
)
def test_it_waits_for_one_state_to_last(dead_from, dead_until, restores, when):
    assert decide(lambda now: dead_from <= now < dead_until) == (restores, when)


def test_an_install_longer_than_the_timeout_is_watched_to_its_end():
    assert decide(lambda now: now > 3000, locked=lambda now: now <= 3000) == (True, 3305)
    assert decide(lambda now: now <= 3000, locked=lambda now: now <= 3000) == (False, 3305)


def test_a_lock_that_is_never_released_does_not_hold_it_for_ever():
    assert decide(lambda now: True, locked=lambda now: True) == (True, guard.LOCK_PATIENCE + TIMEOUT)


@given(st.integers(10, TIMEOUT - 10), st.integers(10, TIMEOUT - 10))
def test_a_path_that_comes_and_goes_is_left_alone(down, up):
    restores, when = decide(lambda now: now % (down + up) < down)
    assert not restores
    assert when <= 5 * TIMEOUT


@pytest.mark.parametrize(
    ("code", "booted", "outcome"),
    [(4, True, "nothing-to-restore"), (4, False, "restored-rebooted"), (0, True, "restored-rebooted")],
)
def test_a_later_boot_with_nothing_to_restore_brings_no_reboot(tmp_path, monkeypatch, code, booted, outcome):
    done = []
    monkeypatch.setattr(guard, "SAME_BOOT", str(tmp_path / ("gone" if booted else "")))
    monkeypatch.setattr(guard, "save", lambda path, state: None)
    monkeypatch.setattr(guard, "_returns", lambda state: False)
    monkeypatch.setattr(guard, "call", lambda argv, timeout=0: done.append(argv[-1]) or (code, ""))
    monkeypatch.setattr(guard, "record", lambda outcome, detail: done.append(outcome))
    monkeypatch.setattr(guard, "remove", lambda: done.append("remove"))
    guard.restore({"attempts": 0, "restore": ["restore"], "reboot": True}, "dead")
    assert done == ["restoring", "restore", outcome, "remove"] + ["reboot"] * (outcome == "restored-rebooted")
