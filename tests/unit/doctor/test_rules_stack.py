# SPDX-License-Identifier: GPL-3.0-or-later
"""Each finding of the stack layer, raised and not raised."""

import shutil

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._findings.diagnosis import diagnose
from ansible_collections.ibstack.infiniband.plugins.module_utils._findings.node import Node

from tests.support import stack_trees as stacks
from tests.support.sysfs import Tree

LUSTRE = "extra/lustre/ko2iblnd.ko"


@pytest.fixture
def tree(tmp_path):
    tree = Tree(tmp_path)
    tree.adapter().port()
    return tree


@pytest.fixture
def unbound(tmp_path):
    tree = Tree(tmp_path)
    tree.pci("0000:3b:00.0", driver=None)
    return tree


def findings(tree):
    return {each["id"]: each for each in diagnose(Node(tree.facts()))}


def only(tree, name, severity):
    found = findings(tree)
    assert {key: each["severity"] for key, each in found.items()} == {name: severity}
    return found[name]


@pytest.mark.parametrize("stack", [stacks.inbox, stacks.vendor, lambda tree: tree])
def test_a_healthy_host_has_no_finding(tree, stack):
    assert findings(stack(tree)) == {}


def test_two_stacks(tree):
    stacks.packages(stacks.vendor(tree), stacks.VENDOR_PACKAGES | {"compat-rdma": "4.8-1", "libibumad3": "44.0-2"})
    assert only(tree, "two-stacks", "error")["evidence"] == "MLNX_OFED and OpenFabrics OFED are installed"


def test_doca_is_not_a_second_stack_beside_its_own_driver(tree):
    stacks.packages(stacks.vendor(tree), stacks.VENDOR_PACKAGES | {"doca-ofed": "2.9.1-0.1.0"})
    assert findings(tree) == {}


@pytest.mark.parametrize(
    ("stack", "packages", "stranger"),
    [
        (stacks.vendor, stacks.VENDOR_PACKAGES | {"librdmacm1": "44.0-2"}, "librdmacm1 44.0-2"),
        (stacks.inbox, stacks.INBOX_PACKAGES | {"librdmacm1": "2507mlnx58-1"}, "librdmacm1 2507mlnx58-1"),
        (stacks.vendor, stacks.VENDOR_PACKAGES | {"rdma-core-devel": "48.0-1.el9"}, "rdma-core-devel 48.0-1.el9"),
        (stacks.vendor, stacks.VENDOR_PACKAGES | {"libibverbs-dev": "44.0-2"}, "libibverbs-dev 44.0-2"),
        (stacks.vendor, stacks.VENDOR_PACKAGES | {"librdmacm1t64": "50.0-2"}, "librdmacm1t64 50.0-2"),
        (stacks.vendor, stacks.VENDOR_PACKAGES | {"infiniband-diags": "48.0-1.el9"}, "infiniband-diags 48.0-1.el9"),
        (stacks.vendor, stacks.VENDOR_PACKAGES | {"libibmad5": "44.0-2"}, "libibmad5 44.0-2"),
    ],
)
def test_packages_of_mixed_origin(tree, stack, packages, stranger):
    stacks.packages(stack(tree), packages)
    assert only(tree, "stack-mixed-packages", "warning")["evidence"].endswith(stranger)


def test_one_half_of_the_vendors_stack_is_no_mixture(tree):
    stacks.packages(stacks.vendor(tree), stacks.VENDOR_PACKAGES | stacks.INBOX_PACKAGES)
    assert findings(tree) == {}
    stacks.packages(stacks.inbox(tree), {"rdma-core": "2410mlnx54-1", "libibverbs1": "2410mlnx54-1"})
    assert findings(tree) == {}


def test_inbox_modules_still_loaded_under_a_vendor_stack(tree):
    stacks.load(stacks.vendor(tree))
    assert "the loaded one is the inbox build" in only(tree, "stack-not-reloaded", "warning")["evidence"]


@pytest.mark.parametrize(("in_memory", "expected"), [("OLD", ["stack-not-reloaded"]), ("NEW", [])])
def test_an_upgrade_that_is_not_loaded_yet(tree, in_memory, expected):
    stacks.vendor(tree).write("/sys/module/ib_core/srcversion", in_memory)
    assert list(findings(tree)) == expected


def test_a_kernel_update_without_vendor_modules_is_the_first_cause(unbound):
    stacks.kernel(stacks.vendor(unbound), stacks.inbox_modules())
    unbound.write("/proc/modules", "")
    assert "has only its own ib_core" in only(unbound, "no-modules-for-kernel", "error")["evidence"]


def test_ubuntu_without_its_extra_modules(unbound):
    stacks.inbox(unbound).path(f"/lib/modules/{stacks.RELEASE}/kernel/mlx5_ib.ko").unlink()
    finding = only(unbound, "no-modules-for-kernel", "error")
    assert finding["evidence"].endswith("has no mlx5_ib")
    assert "linux-modules-extra" in finding["fix"]


def test_a_removed_kernel_that_still_runs_is_a_warning(tree):
    stacks.kernel(stacks.inbox(tree), stacks.inbox_modules(), stacks.NEWER)
    shutil.rmtree(tree.path(f"/lib/modules/{stacks.RELEASE}"))
    only(tree, "no-modules-for-kernel", "warning")


def test_a_container_has_no_modules_and_needs_none(tree):
    shutil.rmtree(stacks.inbox(tree).path(f"/lib/modules/{stacks.RELEASE}"))
    shutil.rmtree(tree.path("/boot"))
    assert findings(tree) == {}


def test_the_next_kernel(tree):
    stacks.kernel(stacks.vendor(tree), stacks.inbox_modules(), stacks.NEWER)
    assert stacks.NEWER in only(tree, "no-modules-for-next-kernel", "warning")["evidence"]
    stacks.kernel(tree, stacks.vendor_modules(), stacks.NEWER)
    assert findings(tree) == {}
    stacks.secure_boot(tree)
    assert "not signed" in only(tree, "no-modules-for-next-kernel", "warning")["evidence"]


@pytest.mark.parametrize(("signer", "raised"), [(None, True), ("Site key", False)])
def test_unsigned_modules_under_secure_boot(unbound, signer, raised):
    stacks.secure_boot(stacks.vendor(unbound, signer=signer))
    unbound.write("/proc/modules", "")
    assert ("modules-unsigned" in findings(unbound)) is raised


def test_a_dummy_driver_for_connectx3(tmp_path):
    tree = stacks.vendor(Tree(tmp_path))
    tree.pci("0000:3b:00.0", pci_class="0x028000", driver="mlx4_core", device="0x1003")
    assert only(tree, "dummy-module", "error")["subject"] == "mlx4_ib"


def test_a_dummy_storage_module_is_mentioned_only_when_loaded(tree):
    stacks.vendor(tree, {"updates/dkms/rpcrdma.ko": {"description": "rpcrdma dummy kernel module"}})
    assert findings(tree) == {}
    stacks.load(tree, vendor=True, more=["rpcrdma 4096 0 - Live 0x0 (OE)"])
    only(tree, "dummy-module", "info")


@pytest.mark.parametrize(
    ("module", "directory", "name", "severity"),
    [
        ("ib_umad", "infiniband_mad", "umad-not-loaded", "warning"),
        ("ib_uverbs", "infiniband_verbs", "uverbs-not-loaded", "error"),
    ],
)
def test_an_access_module_is_not_loaded(tree, module, directory, name, severity):
    stacks.load(stacks.inbox(tree), names=[each for each in ("ib_umad", "ib_uverbs", "mlx5_ib") if each != module])
    shutil.rmtree(tree.path(f"/sys/class/{directory}"))
    only(tree, name, severity)


@pytest.mark.parametrize(("node", "severity"), [("uverbs0", "error"), ("umad0", "warning")])
def test_a_missing_node(tree, node, severity):
    stacks.inbox(tree).path(f"/dev/infiniband/{node}").unlink()
    assert node in only(tree, "device-node-missing", severity)["evidence"]


def test_a_capture_without_nodes_lacks_none(tree):
    shutil.rmtree(tree.path("/dev"))
    assert findings(tree) == {}


@pytest.mark.parametrize("node", ["uverbs0", "rdma_cm"])
@pytest.mark.parametrize(("mode", "gid", "severity"), [("0600", 0, "error"), ("0660", 0, "error"), ("0660", 7, "info")])
def test_a_closed_node(tree, node, mode, gid, severity):
    facts = tree.facts()
    next(each for each in facts["device_nodes"] if each["name"] == node).update(mode=mode, gid=gid)
    assert [(each["id"], each["severity"]) for each in diagnose(Node(facts))] == [("device-node-closed", severity)]


def test_lustre_built_for_another_core(tree):
    stacks.vendor(tree, {LUSTRE: {"imports": stacks.INBOX_CORE}})
    finding = only(tree, "module-for-another-core", "warning")
    assert "disagrees about the version of ib_register_client, rdma_connect" in finding["evidence"]
    assert "--with-o2ib=/usr/src/ofa_kernel/default" in finding["fix"]
    assert findings(stacks.inbox(tree, {LUSTRE: {"imports": stacks.INBOX_CORE}})) == {}


def test_a_peer_memory_module_built_before_the_stack(tree):
    shell = {"updates/dkms/nvidia-peermem.ko": {"imports": {"module_layout": 1}}}
    assert findings(stacks.inbox(tree, shell)) == {}
    assert "NVIDIA GPU driver" in only(stacks.vendor(tree, shell), "module-for-another-core", "warning")["fix"]


def test_an_unreadable_module_is_not_called_healthy(tree):
    stacks.inbox(tree, {LUSTRE: {}}).write(f"/lib/modules/{stacks.RELEASE}/{LUSTRE}", "damaged")
    only(tree, "module-not-checked", "info")
