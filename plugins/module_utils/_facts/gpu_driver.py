# SPDX-License-Identifier: GPL-3.0-or-later
"""NVIDIA's GPU driver in memory, and by what means an adapter reaches the memory of its GPUs."""

import re
from typing import Collection, Optional

from .._kmod import boot, symbols
from .._kmod.tree import Tree
from .._system.host import Host
from .types import GpuDriver

PEER_MODULES = ("nvidia_peermem", "nv_peer_mem")


def has_dmabuf(release: str, tree: Optional[Tree], in_memory: Collection[str]) -> bool:
    """From Linux 5.12 on, or where it is backported. The driver of ConnectX-3 never learnt it."""
    if "mlx4_ib" in in_memory and "mlx5_ib" not in in_memory:
        return False
    recent = boot.version_key(release) >= boot.version_key("5.12")
    return recent or bool(tree and "ib_umem_dmabuf_get" in (symbols.core_of_tree(tree) or ()))


def collect(host: Host, tree: Optional[Tree], in_memory: Collection[str]) -> Optional[GpuDriver]:
    """None if it is not loaded. Its closed build taints the kernel with P."""
    banner = (host.read("/proc/driver/nvidia/version") or "").partition("\n")[0]
    if not banner and "nvidia" not in in_memory and not host.isdir("/sys/module/nvidia"):
        return None
    tainted = re.search(r"^nvidia .*\(\w*P\w*\)", host.read("/proc/modules") or "", re.M)
    is_open = "Open Kernel Module" in banner if banner else not tainted
    version = re.search(r" (\d+(?:\.\d+)+) ", banner)
    module = next((name for name in PEER_MODULES if name in in_memory or host.isdir("/sys/module/" + name)), None)
    dmabuf = is_open and has_dmabuf(boot.running_kernel(host) or "", tree, in_memory)
    return {"version": version.group(1) if version else None, "open": is_open, "peermem": module, "dmabuf": dmabuf}
