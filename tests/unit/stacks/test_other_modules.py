# SPDX-License-Identifier: GPL-3.0-or-later
"""The kernel's own modules that a vendor's stack replaces or breaks."""

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._stack import kernels, live, risks
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.shell import Done

from tests.support import stack_trees as stacks
from tests.support.sysfs import Tree

USER = {"depends": "ib_core", "imports": stacks.INBOX_CORE}
USERS = {f"kernel/{name}.ko": USER for name in ("ksmbd", "cifs", "9pnet_rdma", "unused")} | {"kernel/ext4.ko": {}}


@pytest.mark.parametrize(("stack", "installed_yet"), [(stacks.inbox, False), (stacks.vendor, True)])
def test_the_kernels_own_users_of_the_core_are_named_if_loaded_or_configured(tmp_path, stack, installed_yet):
    tree = stack(Tree(tmp_path), USERS)
    stacks.load(tree, installed_yet, more=["ksmbd 4096 0 - Live 0x0", "ext4 4096 1 - Live 0x0"])
    tree.write("/etc/fstab", "//files/home /home cifs defaults 0 0")
    tree.write("/etc/modules-load.d/site.conf", "# unused\n9pnet_rdma")
    said = kernels.broken_consumers(tree.host(), stacks.RELEASE, "doca", installed_yet)
    assert [line.partition(" will break")[0] for line in said] == ["9pnet_rdma", "cifs", "ksmbd"]
    assert "loads only on the inbox stack" in said[0]
    assert kernels.broken_consumers(tree.host(), stacks.RELEASE, "inbox", installed_yet=False) == []


def test_a_new_nvme_driver_under_the_hosts_disks_waits_for_a_reboot(tmp_path, monkeypatch):
    nvme = {f"updates/dkms/{name}.ko": {"depends": "mlx_compat"} for name in ("nvme", "nvme-core", "nvme-rdma")}
    tree, calls = stacks.vendor(Tree(tmp_path), nvme), []
    stacks.load(tree, vendor=True, more=["nvme 4096 2 - Live 0x0", "nvme_core 4096 3 nvme, Live 0x0"])
    monkeypatch.setattr(live, "Host", tree.host)
    monkeypatch.setattr(live, "OPENIBD", str(tmp_path / "openibd"))
    monkeypatch.setattr(live, "systemd_runs", lambda host: False)

    class Shell:
        def run(self, argv):
            calls.append(" ".join(argv))
            return Done(int("nvme_rdma" in argv), "")

    reasons = live.start(Shell(), {"services": [], "enabled": [], "modules": []}, ["ib_ipoib", "nvme_rdma"])
    assert reasons == ["the old nvme, nvme_core would not unload"]
    assert [call for call in calls if "mod" in call] == ["modprobe ib_ipoib"]


@pytest.mark.parametrize("vendors", [True, False])
def test_a_stack_under_the_vendors_nvme_driver_is_not_stopped(tmp_path, monkeypatch, vendors):
    """No other release could be loaded in its place."""
    tree = stacks.vendor(Tree(tmp_path))
    stacks.load(tree, vendor=True, names=("mlx5_ib", "nvme_rdma"), more=["nvme 4096 2 - Live 0x0"])
    modules = tree.path("/proc/modules")
    if vendors:
        modules.write_text(modules.read_text().replace("mlx_compat 4096 3 ", "mlx_compat 4096 4 nvme,"))
    held = risks.reasons({**tree.facts()["management"], "at_risk": False})
    assert held == ["module nvme holds the modules (holds mlx_compat)"] * vendors
    monkeypatch.setattr(live, "Host", tree.host)
    assert not live.is_held()
