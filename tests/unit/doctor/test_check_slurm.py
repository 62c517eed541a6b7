"""Which drains ibstack-check makes and lifts. The lab has the same with a real Slurm."""

import itertools
import time

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._ib_check import command, slurm
from ansible_collections.ibstack.infiniband.plugins.module_utils._ib_rollout import state
from hypothesis import given
from hypothesis import strategies as st

from tests.support.sysfs import Tree

DOWN = {"id": "link-down", "severity": "error", "subject": "mlx5_0 port 1", "cause": "The cable is out."}
CLEAN = {"findings": [DOWN | {"severity": "warning"}], "unchecked": None, "hung": None}
FAULTY = CLEAN | {"findings": [DOWN]}
BLIND = {"findings": [], "unchecked": "no answer from rpm", "hung": None}
HUNG = BLIND | {"hung": "/sys/class/infiniband/mlx5_0/fw_ver"}
OURS = "ibstack-check: link-down: mlx5_0 port 1: The cable is out."
DRAIN = ["State=DRAIN", f"Reason={OURS}"]


def updates(tree, report, node_state, reason=""):
    made = []

    def scontrol(argv, seconds):
        if "update" in argv:
            made.extend(argv[3:])
        why = f"   Reason={reason} [root@2026-01-01T00:00:00]\n" if reason else ""
        return f"NodeName=cn1 Arch=x86_64\n   State={node_state} ThreadsPerCore=1\n{why}   Comment=State=DOWN\n"

    slurm.act(report, "", tree.host(), scontrol)
    return made


@pytest.mark.parametrize(
    ("report", "node_state", "reason", "expected"),
    [
        (FAULTY, "ALLOCATED", "", DRAIN),
        (FAULTY, "IDLE+POWERED_DOWN", "", DRAIN),
        (FAULTY, "IDLE+POWER_DOWN", "", DRAIN),
        (FAULTY, "IDLE+DRAIN", OURS, []),
        (FAULTY, "IDLE+DRAIN", "ibstack-check: link-slow", DRAIN),
        (FAULTY, "IDLE+DRAIN", "bad DIMM", []),
        (FAULTY, "DOWN*", "Not responding", []),
        (HUNG, "MIXED", "", ["State=DRAIN", f"Reason=ibstack-check: the adapter does not answer: {HUNG['hung']}"]),
        (BLIND, "IDLE", "", []),
        (BLIND, "IDLE+DRAIN", OURS, []),
        (CLEAN, "IDLE", "", []),
        (CLEAN, "MIXED+DRAIN", OURS, ["State=UNDRAIN"]),
        (CLEAN, "IDLE+DRAIN", "bad DIMM; ibstack-check: link-down", []),
        (CLEAN, "IDLE+DRAIN", "ibstack: upgrade begun and not finished", []),
        (CLEAN, "IDLE+DRAIN+REBOOT_REQUESTED", OURS, []),
        (CLEAN, "DOWN", OURS, []),
    ],
)
def test_only_its_own_drain_is_changed(tmp_path, report, node_state, reason, expected):
    assert updates(Tree(tmp_path), report, node_state, reason) == expected


@pytest.mark.parametrize(("unfinished", "expected"), [(True, []), (False, ["State=UNDRAIN"])])
def test_a_node_stays_drained_in_the_middle_of_a_rollout(tmp_path, unfinished, expected):
    tree = Tree(tmp_path)
    tree.write(state.STATE.path, state.STATE.text(state.STATE.read(tree.host()) | {"unfinished": unfinished}))
    assert updates(tree, CLEAN, "IDLE+DRAIN", OURS) == expected


@given(st.text(max_size=400))
def test_any_cause_makes_one_short_line(cause):
    reason = slurm.reason(FAULTY | {"findings": [DOWN | {"cause": cause}] * 2})
    assert reason.startswith("ibstack-check: link-down: mlx5_0 port 1 and 1 more:")
    assert reason.isprintable() and len(reason) <= 250 and '"' not in reason


@pytest.mark.parametrize(("pause", "drained"), [(60, True), (0.001, False)])
def test_a_run_that_is_merely_slow_blames_no_adapter(tmp_path, monkeypatch, pause, drained):
    def examine(options, turn):
        for number in itertools.count():
            turn.note(f"/sys/class/infiniband/mlx5_{number}/fw_ver")
            time.sleep(pause)

    monkeypatch.setattr(command, "_examine", examine)
    monkeypatch.setattr(command.memory, "DIRECTORY", str(tmp_path))
    report = command.check(command.Options("text", None, None, "slurm", True, {"timeout": 1.5}))
    assert report["unchecked"] and bool(updates(Tree(tmp_path), report, "IDLE")) == drained
