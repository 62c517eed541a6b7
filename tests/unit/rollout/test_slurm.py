"""The cases that a slurmctld with no slurmd cannot be put in. tests/integration/rollout has the real one."""

from contextlib import nullcontext

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._system import slurm
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.commands import Result
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.host import Host
from hypothesis import given
from hypothesis import strategies as st

NODE = """NodeName=cn1 Arch=x86_64 CoresPerSocket=1
   CPUAlloc=0 CPUEfctv=1 CPUTot=1 CPULoad=0.10
   OS=Linux 6.1.0 #1 SMP State=DOWN
   State={state} ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A
   BootTime=2024-01-05T10:00:00 SlurmdStartTime=2024-01-05T10:01:00
{reason}   Comment=Reason=ibstack: not a reason

"""


def shown(state, reason=""):
    return NODE.format(state=state, reason=f"   Reason={reason} [root@2024-01-05T11:00:00]\n" if reason else "")


class Controller:
    def __init__(self, root, state, reason="", jobs="", slurmd=True):
        self.text, self.jobs, self.updates = shown(state, reason), jobs, []
        (root / "proc/7").mkdir(parents=True)
        (root / "proc/7/comm").write_text("slurmd\n" if slurmd else "bash\n")
        self.slurm = slurm.Slurm("", 0, Host(str(root)), self)

    def __call__(self, argv, timeout):
        if argv[0] == "squeue":
            return Result(0, self.jobs, "")
        if "update" in argv:
            self.updates.append(argv[3:])
            self.text = shown("IDLE") if "State=RESUME" in argv else self.text
            return Result(0, "", "")
        return Result(0, self.text, "") if argv[-1] == "cn1" else Result(1, f"Node {argv[-1]} not found\n", "")


@pytest.mark.parametrize(
    ("state", "reason", "updates"),
    [
        ("MIXED", "", [["State=DRAIN", "Reason=ibstack: upgrade"]]),
        ("IDLE+DRAIN", "ibstack: failed: x", [["State=DRAIN", "Reason=ibstack: upgrade"]]),
        ("IDLE+DRAIN", "ibstack: upgrade", []),
        ("IDLE*+DRAIN", "bad DIMM [slot 3]", []),
        ("IDLE+FAIL", "dying", []),
        ("DOWN+NOT_RESPONDING", "Not responding", [["State=DRAIN", "Reason=Not responding"]]),
        ("IDLE+CLOUD+POWERED_DOWN", "", [["State=DRAIN", "Reason=ibstack: upgrade"]]),
    ],
)
def test_a_drain_never_replaces_somebody_elses_reason(tmp_path, state, reason, updates):
    controller = Controller(tmp_path, state, reason)
    assert controller.slurm.drain("cn1", "upgrade") == bool(updates)
    assert controller.updates == updates


@pytest.mark.parametrize(("reason", "resumed"), [("ibstack: upgrade", True), ("bad DIMM", False), ("", False)])
def test_only_our_own_drain_is_lifted(tmp_path, reason, resumed):
    controller = Controller(tmp_path, "DOWN+DRAIN", reason)
    assert controller.slurm.resume("cn1") == resumed
    assert controller.updates == [["State=RESUME"]] * resumed


def test_a_node_whose_slurmd_is_gone_stays_drained(tmp_path):
    controller = Controller(tmp_path, "IDLE+DRAIN", "ibstack: upgrade", slurmd=False)
    with pytest.raises(slurm.SlurmError, match="slurmd does not run"):
        controller.slurm.resume("cn1")
    assert controller.updates == []


@pytest.mark.parametrize(
    ("state", "jobs", "busy"),
    [
        ("IDLE+DRAIN", "", ""),
        ("IDLE+DRAIN", "17\n18_2\n", "job 17, 18_2"),
        ("IDLE+COMPLETING+DRAIN", "", "state IDLE+COMPLETING+DRAIN"),
    ],
)
def test_suspended_and_completing_jobs_count(tmp_path, state, jobs, busy):
    assert Controller(tmp_path, state, "ibstack: upgrade", jobs).slurm.wait("cn1", 0) == busy


def test_a_node_that_was_resumed_during_the_wait_is_not_changed(tmp_path):
    with pytest.raises(slurm.SlurmError, match="Somebody resumed cn1"):
        Controller(tmp_path, "IDLE").slurm.wait("cn1", 0)


def test_a_host_that_slurm_does_not_know_passes_only_without_slurmd(tmp_path):
    assert Controller(tmp_path / "a", "IDLE").slurm.find(["cn1.example.org", "cn1"])["name"] == "cn1"
    assert Controller(tmp_path / "b", "IDLE", slurmd=False).slurm.find(["login"]) is None
    with pytest.raises(slurm.SlurmError, match="Set ib_rollout_slurm_node"):
        Controller(tmp_path / "c", "IDLE").slurm.find(["node-1"])


def test_a_silent_controller_is_not_taken_for_an_unknown_node(tmp_path):
    silent = Result(1, "", "slurm_load_node error: Unable to contact slurm controller (connect failure)")
    with pytest.raises(slurm.SlurmError, match="Slurm does not answer"):
        slurm.Slurm("", 0, Host(str(tmp_path)), lambda argv, timeout: silent).find(["cn1"])


@pytest.mark.parametrize(
    ("process", "name", "primary", "backup", "back"),
    [
        ("slurmctld", "ctl1.example.org", "UP", "DOWN", True),
        ("slurmctld", "ctl1.example.org", "DOWN", "UP", False),
        ("bash", "ctl1", "UP", "UP", False),
        ("slurmctld", "alias", "UP", "DOWN", True),
        ("slurmctld", "alias", "DOWN", "DOWN", False),
    ],
)
def test_the_backup_does_not_answer_for_a_controller(tmp_path, process, name, primary, backup, back):
    for path, text in [("proc/7/comm", process), ("proc/sys/kernel/hostname", name)]:
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(f"{text}\n")
    said = Result(0, f"Slurmctld(primary) at ctl1 is {primary}\nSlurmctld(backup) at ctl2 is {backup}\n", "")
    with nullcontext() if back else pytest.raises(slurm.SlurmError, match="slurmctld does not answer here"):
        slurm.Slurm("", 0, Host(str(tmp_path)), lambda argv, timeout: said).wait_for_controller()


@pytest.mark.parametrize("canary", [False, True])
def test_the_longest_reason_still_tells_a_canary(canary):
    [node] = slurm.parse_nodes(shown("DOWN+DRAIN", slurm.our_reason("x" * 999, canary)))
    assert node["canary"] == canary


@given(st.text(), st.booleans())
def test_any_reason_of_ours_is_read_back_as_ours(text, canary):
    reason = slurm.our_reason(text, canary)
    [node] = slurm.parse_nodes(shown("IDLE+DRAIN", reason))
    assert (node["ours"], node["reason"]) == (True, reason)
