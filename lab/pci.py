# SPDX-License-Identifier: GPL-3.0-or-later
"""A machine on which each adapter has a PCI parent. An NVMe function cannot be saved, so it boots from its disk."""

from __future__ import annotations

MOST_FUNCTIONS = 4
GPU, GPU_BRIDGE = "0000:81:00.0", "0000:80:00.0"
OTHER_BRIDGE = "0000:80:01.0"


def address(rail: int) -> str:
    """The first adapter shares a host bridge and a NUMA node with the GPU. The others have a second of each."""
    return f"0000:{0x83 if rail == 0 else 0xC0 + rail:02x}:00.0"


def bridge(rail: int) -> str:
    return "0000:80:02.0" if rail == 0 else f"0000:c0:{rail - 1:02x}.0"


def hardware(rails: int) -> list[str]:
    """Linux turns ACS on only where it finds an IOMMU."""
    words = ["-machine", "q35", "-device", "intel-iommu"]
    for node in range(2):
        words += ["-object", f"memory-backend-ram,id=memory{node},size=768M"]
        words += ["-numa", f"node,nodeid={node},memdev=memory{node}"]
    # Linux finds the last of them first, and the adapters are numbered as they are found.
    for node, bus in ((1, 0xC0), (0, 0x80)):
        words += ["-device", f"pxb-pcie,id=host{node},bus_nr={bus},numa_node={node},bus=pcie.0,addr={0x10 + node:#x}"]
    cards = ["ati-vga,romfile=", "virtio-rng-pci"]
    for rail in range(rails):
        words += ["-device", f"nvme-subsys,id=subsystem{rail}"]
        functions = f"sriov_max_vfs={MOST_FUNCTIONS},sriov_vq_flexible={2 * MOST_FUNCTIONS}"
        cards.append(f"nvme,serial=rail{rail},subsys=subsystem{rail},{functions},sriov_vi_flexible={MOST_FUNCTIONS}")
    for number, card in enumerate(cards):
        host, slot = (0, number) if number < 3 else (1, number - 3)
        words += ["-device", f"pcie-root-port,id=port{number},chassis={number + 1},bus=host{host},addr={slot:#x}"]
        words += ["-device", f"{card},bus=port{number}"]
    return words
