# SPDX-License-Identifier: GPL-3.0-or-later
"""The stack on disk and in memory, the management path, and what holds the modules."""

import shutil
import struct

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._facts import management, stack

from tests.support import stack_trees as stacks
from tests.support.sysfs import Tree


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


@pytest.mark.parametrize(
    ("packages", "label", "kind", "version"),
    [
        ({}, None, None, None),
        ({"rdma-core": "44.0-2", "doca-host": "2.9.1-1"}, None, "inbox", "44.0"),
        ({"rdma-core": "44.0-2"}, "MLNX_OFED_LINUX-5.0-2.1.8.0:", "inbox", "44.0"),
        ({"kmod-mlnx-ofa_kernel": "5.8-OFED.5.8.1.1.2.1.rhel8u6"}, None, "mlnx_ofed", "5.8"),
        (stacks.VENDOR_PACKAGES, "OFED-internal-5.0-2.1.8:", "mlnx_ofed", "5.0-2.1.8"),
        (stacks.VENDOR_PACKAGES, "MLNX_OFED_LINUX-5.0-2.1.8.0 (OFED-5.0-2.1.8):", "mlnx_ofed", "5.0-2.1.8.0"),
        (stacks.VENDOR_PACKAGES | {"doca-ofed": "3.2.0-1"}, "OFED-internal-25.10-1.7.1:", "doca", "25.10-1.7.1"),
        ({"compat-rdma": "3.18-3.10.0", "libibverbs": "1.1.8-1"}, "OFED-3.18-2:", "ofed", "3.18-2"),
        ({"ofed-driver-3.10.0-693.el7.x86_64": "3.8.6-1"}, "OFED-1.5.4.1:", "ofed", "1.5.4.1"),
        (
            {"kernel-ib": "1.5.3-1", "ofed-scripts": "1.5.3-1"},
            "MLNX_OFED_LINUX-1.5.3-3.1.0:",
            "mlnx_ofed",
            "1.5.3-3.1.0",
        ),
        (None, "MLNX_OFED_LINUX-24.10-1.1.4.0.105:", "mlnx_ofed", "24.10-1.1.4.0.105"),
    ],
)
def test_the_installed_stack(tree, packages, label, kind, version):
    if label:
        tree.write("/usr/bin/ofed_info", f"#!/bin/bash\necho {label}")
    found = stack.collect(tree.host(), packages and {name: [each] for name, each in packages.items()})["installed"]
    assert (found["kind"], found["version"]) == (kind, version)
    assert len(found["kinds"]) == (kind not in (None, "inbox"))


def test_disk_and_memory_can_differ(tree):
    stacks.load(stacks.vendor(tree))
    found = tree.facts()["stack"]
    assert (found["installed"]["kind"], found["loaded"]["kind"]) == ("mlnx_ofed", "inbox")
    assert [each["name"] for each in found["loaded"]["stale"]] == [
        "ib_core",
        "ib_uverbs",
        "ib_umad",
        "mlx5_ib",
        "mlx5_core",
    ]


@pytest.mark.parametrize(("build_id", "stale"), [(b"inbox", []), (b"older", ["ib_core"])])
def test_the_build_id_tells_where_there_is_no_srcversion(tree, build_id, stale):
    note = struct.pack("<III4s", 4, 5, 3, b"GNU") + build_id
    stacks.inbox(tree).write("/sys/module/ib_core/notes/.note.gnu.build-id", note)
    assert [each["name"] for each in tree.facts()["stack"]["loaded"]["stale"]] == stale


def test_a_sosreport_has_the_index_and_no_module_files(tree):
    stacks.vendor(tree)
    for directory in ("kernel", "updates"):
        shutil.rmtree(tree.path(f"/lib/modules/{stacks.RELEASE}/{directory}"))
    found = tree.facts()["stack"]
    assert (found["kernel"]["origin"], found["kernel"]["signed"], found["loaded"]["stale"]) == ("mellanox", None, [])


def test_another_root_shows_nothing_of_this_machine(tree):
    facts = tree.facts()
    assert (facts["stack"]["kernel"], facts["stack"]["secure_boot"], facts["stack"]["consumers"]) == (None, None, None)
    assert (facts["management"]["interfaces"], facts["management"]["at_risk"]) == ([], None)


def ethernet(tree, name, bus, driver):
    tree.netdev(name, tree.pci(f"0000:{bus}:00.0", pci_class="0x020000", driver=driver))


@pytest.mark.parametrize("old_kernel", [False, True])
@pytest.mark.parametrize(("driver", "at_risk"), [("mlx5_core", True), ("cxgb4", True), ("ixgbe", False)])
def test_the_path_through_a_bridge_a_vlan_and_a_bond(tree, old_kernel, driver, at_risk):
    ethernet(tree, "eno1", "01", "igb")
    ethernet(tree, "ens1", "02", driver)
    ethernet(tree, "unused", "03", "mlx5_core")
    for upper, lowers, old_file, old_text in [
        ("bond0", ["eno1", "ens1"], "/sys/class/net/bond0/bonding/slaves", "eno1 ens1"),
        ("bond0.7", ["bond0"], "/proc/net/vlan/bond0.7", "bond0.7  VID: 7\nDevice: bond0"),
        ("br0", ["bond0.7"], "/sys/class/net/br0/brif/bond0.7", ""),
    ]:
        directory = tree.netdev(upper)
        if old_kernel:
            tree.write(old_file, old_text)
        for lower in [] if old_kernel else lowers:
            tree.link(f"{directory}/lower_{lower}", f"/sys/class/net/{lower}")
    tree.addresses("br0", "192.0.2.7/24")
    found = management.collect(tree.host(), " 192.0.2.7")
    assert found["interfaces"] == ["br0", "bond0.7", "bond0", "eno1", "ens1"]
    assert [each["driver"] for each in found["devices"]] == ["igb", driver]
    assert (found["at_risk"], found["found_by"]) == (at_risk, ["address"])


@pytest.mark.parametrize("address", [None, "cn001.example", "198.51.100.1"])
def test_the_default_route_serves_where_the_address_leads_to_no_hardware(tree, address):
    ethernet(tree, "ens1", "02", "mlx4_core")
    ethernet(tree, "eno1", "01", "igb")
    tree.netdev("lo")
    tree.addresses("lo", "198.51.100.1/32")
    rows = ["eno1\t00000000\t010200C0\t0003\t0\t0\t200\t00000000", "ens1\t00000000\t010200C0\t0003\t0\t0\t90\t00000000"]
    tree.write("/proc/net/route", "\n".join(rows))
    found = management.collect(tree.host(), address)
    assert ([each["name"] for each in found["devices"]], found["at_risk"]) == (["ens1"], True)


def test_management_over_ipoib_is_at_risk(tree):
    tree.adapter(pci=False).port().interface("ib0", addresses=["10.254.0.7/16"])
    assert management.collect(tree.host(), "10.254.0.7")["at_risk"] is True


def holders(tree):
    return [(each["kind"], each["name"]) for each in management.collect(tree.host(), None)["holders"]]


def test_mounts(tree):
    tree.adapter().port().interface("ib0", addresses=["10.254.0.7/16"])
    mounts = [
        "10.254.0.1@o2ib:/fs /lustre lustre rw 0 0",
        r"nas:/a /my\040data nfs4 rw,proto=rdma,addr=192.0.2.1 0 0",
        "nas:/b /ipoib nfs4 rw,proto=tcp,addr=10.254.0.1 0 0",
        "nas:/c /ethernet nfs4 rw,proto=tcp,addr=192.0.2.1 0 0",
        "cgroup /sys/fs/cgroup/rdma cgroup rw,nosuid,rdma 0 0",
        "192.0.2.1@tcp:/fs /lustre-tcp lustre rw 0 0",
    ]
    tree.write("/proc/mounts", "\n".join(mounts))
    assert holders(tree) == [("mount", "/lustre"), ("mount", "/my data"), ("mount", "/ipoib")]


def test_modules_storage_and_processes(tree):
    tree.adapter().port()
    loaded = [
        "ib_core 1 5 ko2iblnd,rpcrdma,ib_uverbs,ib_srp,smc, Live 0x0",
        "ko2iblnd 1 1 - Live 0x0 (OE)",
        "rpcrdma 1 0 - Live 0x0",
        "smc 1 0 - Live 0x0",
        "ib_srp 1 2 - Live 0x0",
        "ib_uverbs 1 1 - Live 0x0",
    ]
    tree.write("/proc/modules", "\n".join(loaded))
    tree.write("/sys/class/nvme/nvme0/transport", "pcie")
    tree.write("/sys/class/nvme/nvme1/transport", "rdma")
    for pid, name, node in [(7, "opensm", "infiniband/umad0"), (8, "sshd", "null"), (90, "lmp", "infiniband/uverbs0")]:
        tree.files(f"/proc/{pid}/fd", {"../comm": name, "../cgroup": f"0::/slurmstepd.scope/job_{pid}/step_0"})
        tree.path(f"/proc/{pid}/fd/3").symlink_to(f"/dev/{node}")
    assert holders(tree) == [
        ("storage", "nvme1"),
        ("module", "ib_srp"),
        ("module", "ko2iblnd"),
        ("process", "opensm"),
        ("process", "lmp"),
    ]
    daemon, job = management.collect(tree.host(), None)["holders"][-2:]
    assert (daemon["service"], job["service"], job["job"], job["pid"]) == (True, False, "90", 90)
