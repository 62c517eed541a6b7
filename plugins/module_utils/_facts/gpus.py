# SPDX-License-Identifier: GPL-3.0-or-later
"""How near each GPU is to the RDMA devices, and by what means they reach its memory."""

import re
from typing import Collection, List, Optional, Sequence, Tuple

from .._kmod import boot, symbols
from .._kmod.tree import Tree
from .._system.host import Host
from . import functions
from .types import Adapter, Device, Function, Gpu, GpuDriver, Hop

NVIDIA = "0x10de"
# In the words of `nvidia-smi topo -m`, the nearest first. None is another host bridge, on an unknown NUMA node.
DISTANCES = ("PIX", "PXB", "PHB", "NODE", None, "SYS")
SWITCHED = DISTANCES[:2]
PASSED_THROUGH = ("vfio-pci", "pci-stub", "mlx5_vfio_pci")
PEER_MODULES = ("nvidia_peermem", "nv_peer_mem")


def computing(gpus: Sequence[Gpu]) -> List[Gpu]:
    """Without a guest's, and without the ATI chip that drives an older server's console."""
    return [gpu for gpu in gpus if gpu.get("driver") not in (*PASSED_THROUGH, "radeon")]


def shared(one: Function, other: Function) -> int:
    """How many bridges lie above both."""
    return sum(mine["address"] == theirs["address"] for mine, theirs in zip(one["hops"], other["hops"]))


def distance(gpu: Gpu, adapter: Adapter) -> Optional[str]:
    above = shared(gpu, adapter)
    if above:
        return "PIX" if max(len(gpu["hops"]), len(adapter["hops"])) - above <= 2 else "PXB"
    nodes = {gpu.get("numa_node"), adapter["numa_node"]}
    if None not in nodes and len(nodes) == 2:
        return "SYS"
    buses = [each["hops"][0]["address"].rpartition(":")[0] for each in (gpu, adapter) if each["hops"]]
    if len(buses) == 2 and buses[0] == buses[1]:
        return "PHB"
    return None if None in nodes else "NODE"


def nearest(gpu: Gpu, adapters: Sequence[Adapter]) -> Tuple[List[Adapter], Optional[str]]:
    """Those that no other is nearer than, and their distance."""
    ranks = [(DISTANCES.index(distance(gpu, each)), -shared(gpu, each)) for each in adapters]
    best = min(ranks, default=(DISTANCES.index(None), 0))
    return [each for each, rank in zip(adapters, ranks) if rank == best], DISTANCES[best[0]]


def between(gpu: Gpu, adapter: Adapter) -> List[Hop]:
    """The bridges that their traffic passes, with the one at which it turns."""
    above = shared(gpu, adapter)
    return gpu["hops"][max(above - 1, 0) : -1] + adapter["hops"][above:-1]


def rail_ports(devices: Sequence[Device]) -> List[functions.Pair]:
    """The InfiniBand ports that a job may use. Each half of a Socket Direct card serves its own GPUs."""
    return functions.having(devices, functions.FABRIC, functions.SOCKET_DIRECT) or functions.cables(devices)


def carrying(adapters: Sequence[Adapter], ports: Sequence[functions.Pair]) -> List[Adapter]:
    addresses = {device["pci"] for device, _port in ports}
    return [each for each in adapters if each["address"] in addresses]


def place(gpus: Sequence[Gpu], adapters: Sequence[Adapter], devices: Sequence[Device]) -> None:
    """Fills in `nearest`. A virtual function counts only in a guest, and a device for management never."""
    ports = functions.having(devices, *functions.DATA, functions.ETHERNET, functions.OTHER) if gpus else []
    own = carrying([each for each in adapters if not each["physical_function"]], ports)
    names = {device["name"] for device, _port in ports}
    for gpu in gpus:
        found, gpu["distance"] = nearest(gpu, own)
        gpu["nearest"] = [name for each in found for name in each["devices"] if name in names]


def has_dmabuf(release: str, tree: Optional[Tree], in_memory: Collection[str]) -> bool:
    """From Linux 5.12 on, or where it is backported. The driver of ConnectX-3 never learnt it."""
    if "mlx4_ib" in in_memory and "mlx5_ib" not in in_memory:
        return False
    recent = boot.version_key(release) >= boot.version_key("5.12")
    return recent or bool(tree and "ib_umem_dmabuf_get" in (symbols.core_of_tree(tree) or ()))


def driver(host: Host, tree: Optional[Tree], in_memory: Collection[str]) -> Optional[GpuDriver]:
    """NVIDIA's, if it is loaded. Its closed build taints the kernel with P."""
    banner = (host.read("/proc/driver/nvidia/version") or "").partition("\n")[0]
    if not banner and "nvidia" not in in_memory:
        return None
    tainted = re.search(r"^nvidia .*\(\w*P\w*\)", host.read("/proc/modules") or "", re.M)
    is_open = "Open Kernel Module" in banner if banner else not tainted
    version = re.search(r" (\d+(?:\.\d+)+) ", banner)
    module = next((name for name in PEER_MODULES if name in in_memory or host.isdir("/sys/module/" + name)), None)
    dmabuf = is_open and has_dmabuf(boot.running_kernel(host) or "", tree, in_memory)
    return {"version": version.group(1) if version else None, "open": is_open, "peermem": module, "dmabuf": dmabuf}
