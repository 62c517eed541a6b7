# SPDX-License-Identifier: GPL-3.0-or-later
"""Put GPUs, their PCIe switches and NVIDIA's driver on a made-up host (`tests.support.sysfs.Tree`)."""

import struct

from tests.support import stack_trees
from tests.support.sysfs import pcie

VERSION = "550.54.15"
PEER = "ib_register_peer_memory_client"
RAILS = [f"mlx5_{number}" for number in (0, 3, 4, 5, 6, 9, 10, 11)]


def port(control=0x1D):
    """A bridge with ACS."""
    return pcie() | {"config": bytes(256) + struct.pack("<IHH", 0x1000D, 0x1F, control) + bytes(3832)}


def slot(switch, number):
    """The address and bridges of a slot. Each switch has a host bridge of its own."""
    bus = 0x10 * (switch + 1)
    above = {f"0000:{bus:02x}:01.0": port(), f"0000:{bus + 1:02x}:00.0": pcie() | {"config": bytes(4096)}}
    return f"0000:{bus + 3 + number:02x}:00.0", above | {f"0000:{bus + 2:02x}:{number:02x}.0": port()}


def gpu(tree, switch, number=0, driver="nvidia", **files):
    address, bridges = slot(switch, number)
    own = {"vendor": "0x10de", "device": "0x2330", "numa_node": switch // 4 % 2} | files
    tree.pci(address, "0x030200", driver, bridges, **own)


def card(tree, name, switch, number=1, pci_class="0x020700", **files):
    address, bridges = slot(switch, number)
    return tree.adapter(name, tree.pci(address, pci_class, bridges=bridges, numa_node=switch // 4 % 2), **files)


def eight_rails(tree, without=(), **files):
    """A rail beside each GPU, an Ethernet port beside the first, and a storage adapter on a switch of its own."""
    for switch, name in enumerate(RAILS):
        gpu(tree, switch)
        if name not in without:
            card(tree, name, switch).port(**files)
    card(tree, "mlx5_2", 0, 2, "0x020000").port(link_layer="Ethernet")
    card(tree, "mlx5_1", 8).port()
    return tree


def modules(is_open=False, built_for=stack_trees.VENDOR_CORE, name="nvidia"):
    """For `stack_trees`. With no peer-memory core in sight, the build gives a module that imports nothing."""
    driver = {"version": VERSION, "license": "Dual MIT/GPL" if is_open else "NVIDIA"}
    peermem = {"imports": {PEER: built_for[PEER]} if PEER in built_for else {}}
    return {f"updates/dkms/{name}.ko": driver, f"updates/dkms/{name}-peermem.ko": peermem}


def load(tree, is_open=False, more=(), version=VERSION):
    kind = "Open Kernel Module for x86_64" if is_open else "x86_64 Kernel Module"
    tree.write("/proc/driver/nvidia/version", f"NVRM version: NVIDIA UNIX {kind}  {version}  Tue Mar  5 2024")
    lines = [f"{name} 4096 0 - Live 0x0 ({'P' * (not is_open)}OE)" for name in ("nvidia", *more)]
    tree.write("/proc/modules", tree.path("/proc/modules").read_text() + "\n".join(lines))


def dkms(tree, release=stack_trees.RELEASE, crc=stack_trees.VENDOR_CORE[PEER]):
    """The driver's source, and the headers of the kernel and of the stack."""
    tree.write(f"/var/lib/dkms/nvidia/{VERSION}/source/dkms.conf", "")
    tree.write("/var/lib/dkms/nvidia-fs/2.19.7/source/dkms.conf", "")
    tree.link(f"/var/lib/dkms/nvidia/kernel-{release}-x86_64", f"/var/lib/dkms/nvidia/{VERSION}/{release}/x86_64")
    tree.write(f"/lib/modules/{release}/build/Makefile", "")
    tree.write("/usr/src/ofa_kernel/default/Module.symvers", f"{crc:#010x}\t{PEER}\tib_uverbs\tEXPORT_SYMBOL")
