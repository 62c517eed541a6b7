# SPDX-License-Identifier: GPL-3.0-or-later
"""A new stack on trial: which devices it owes, the guard for its first boot, and the check after that boot."""

from types import SimpleNamespace

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._ofed import rollback, trial
from ansible_collections.ibstack.infiniband.plugins.module_utils._stack import live, state
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.errors import Failure
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.host import Host
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.shell import Done

from tests.support.sysfs import Tree


class Node:
    """A made-up host with a ConnectX, one of its virtual functions, a Broadcom port and a device off the PCI bus."""

    def __init__(self, tmp_path, patch):
        self.tree = tree = Tree(tmp_path / "host")
        card, virtual = tree.pci("0000:3b:00.0"), tree.pci("0000:3b:00.2")
        tree.link(f"{virtual}/physfn", card)
        tree.adapter("mlx5_0", card)
        tree.adapter("mlx5_2", virtual)
        tree.adapter("bnxt_re0", tree.pci("0000:5e:00.0", "0x020000", "bnxt_en"))
        tree.adapter("soft0", "/sys/devices/platform/softhca.0")
        self.boot, self.calls, self.rejected = "first", [], ()
        self.links("mlx5_ib", "bnxt_re")
        options = {"activate": True, "reboot": True, "guard_timeout": 9, "management_address": None, "identity": "new"}
        self.job = SimpleNamespace(
            host=tree.host(), shell=self, options=options, system={"systemd": True}, modules=["mlx5_ib"], notices=[]
        )
        for name in ("FILE", "ROLLBACK", "BUILD"):
            patch.setattr(state, name, str(tmp_path / name))
        patch.setattr(Host, "boot_id", lambda host: self.boot)
        patch.setattr(live, "Host", tree.host)
        patch.setattr(live, "DEVICE_WAIT", -1)
        patch.setattr(live, "OPENIBD", str(tmp_path / "openibd"))
        patch.setattr(live, "run", lambda argv: Done(0, ""))
        patch.setattr(live, "systemd_runs", lambda host: False)
        patch.setattr(live, "stale", lambda host: [])
        patch.setattr(live, "reasons_to_wait", lambda host, address: [])
        patch.setattr(trial.timer, "arm", lambda *given: self.calls.append("arm"))
        patch.setattr(trial.timer, "disarm", lambda: self.calls.append("disarm"))
        patch.setattr(rollback, "restore", lambda shell, reload, stack: self.calls.append(f"undo {stack}") or [])
        self.before = live.snapshot(tree.host())
        nothing = {key: [] for key in ("untouched", "kept", "vendor_kernels", "kernels")}
        idle = {"services": [], "enabled": [], "modules": []}
        notes = {"title": "inbox", "activate": False, "running": idle, "installed": None, "openib_conf": None}
        rollback.notes().write(notes | nothing)

    def run(self, argv):
        return Done(int(argv[-1] in self.rejected), "")

    def links(self, *users):
        self.tree.write("/proc/modules", f"ib_core 1 {len(users)} {','.join(users)}, Live 0x0")

    def loses(self, *names):
        for name in names:
            self.tree.path(f"/sys/class/infiniband/{name}").unlink()


@pytest.fixture
def node(tmp_path, monkeypatch):
    return Node(tmp_path, monkeypatch)


def test_virtual_functions_and_cards_without_a_driver_are_only_warned_of(node):
    node.links("mlx5_ib")
    node.loses("mlx5_2", "bnxt_re0")
    node.tree.path("/sys/class/infiniband/mlx5_0").rename(node.tree.path("/sys/class/infiniband/ibp59s0"))
    assert live.start(node, node.before, ["mlx5_ib"], node.job.notices) == []
    assert node.job.notices[0].endswith(": bnxt_re0, mlx5_2.")


@pytest.mark.parametrize("lost", ["mlx5_0", "soft0", "bnxt_re0"])
def test_a_device_whose_driver_is_there_must_come_back(node, lost):
    node.loses(lost)
    with pytest.raises(Failure, match=f"drive 2 of the host's 3 RDMA devices, and not {lost}"):
        live.start(node, node.before, ["mlx5_ib"])


def test_two_ports_may_come_back_as_one_bonded_device(node):
    node.tree.adapter("mlx5_1", node.tree.pci("0000:3b:00.1"))
    before = live.snapshot(node.tree.host())
    node.loses("mlx5_1")
    with pytest.raises(Failure, match="and not mlx5_1"):
        live.start(node, before, ["mlx5_ib"])
    node.tree.path("/sys/class/infiniband/mlx5_0").rename(node.tree.path("/sys/class/infiniband/mlx5_bond_0"))
    assert live.start(node, before, ["mlx5_ib"]) == []


@pytest.mark.parametrize("loadable", [True, False])
def test_the_first_boot_into_a_staged_stack_is_guarded(node, loadable):
    due = state.reboot_due(["it was installed with ib_activate false"] * loadable, may_reload=True)
    state.update(trial=False, changed_in=None if loadable else node.boot, reboot=due)
    assert trial.guard_reboot(node.job) == {"changed": True}
    saved = rollback.notes().read()
    assert (state.read()["trial"], saved["activate"], saved["running"]) == (True, True, node.before)

    node.boot = "second"
    trial.confirm(node.job)
    assert trial.guard_reboot(node.job) == {"changed": False}
    assert (node.calls, state.read()["trial"]) == (["arm", "disarm"], False)


@pytest.mark.parametrize(("rejected", "lost", "words"), [(["mlx5_ib"], [], "do not load"), ([], ["mlx5_0"], "drive 2")])
def test_a_stack_that_does_not_work_after_the_boot_is_rolled_back(node, rejected, lost, words):
    state.update(reboot=state.reboot_due(["a job"], may_reload=True))
    trial.guard_reboot(node.job)
    node.boot, node.rejected = "second", rejected
    node.loses(*lost)
    with pytest.raises(Failure, match=f"(?s)The new modules {words}.*Restored what was there before"):
        trial.confirm(node.job)
    assert node.calls == ["arm", "undo new"]
