# SPDX-License-Identifier: GPL-3.0-or-later
"""The driver stack on disk and the one in memory, which can differ. docs/facts.md describes the layout."""

from typing import Dict, List, Optional

from .._kmod import boot, loaded, names, symbols
from .._kmod.tree import Tree
from .._pkg.database import Packages
from .._system.host import Host
from . import gpus, stack_packages
from .types import Consumer, LoadedStack, Stack, StaleModule


def collect(host: Host, packages: Optional[Packages]) -> Stack:
    installed = stack_packages.collect(host, packages)
    running, coming = boot.running_kernel(host), boot.next_kernel(host)
    # A copy of a host may leave /lib/modules out, which says nothing about the host.
    visible = host.live or host.isdir("/lib/modules") or host.isdir("/usr/lib/modules")
    tree = Tree(host, running) if running and visible else None
    kernel = tree.describe() if tree else None
    if installed["kind"] is None and kernel and kernel["origin"]:
        installed["kind"] = _kind(kernel["origin"], None)
    next_kernel = kernel if coming == running else None
    if coming and coming != running and visible:
        next_tree = Tree(host, coming)
        next_kernel = next_tree.describe() if host.live or next_tree.present else None
    in_memory = loaded.modules(host)
    return {
        "installed": installed,
        "loaded": _loaded(host, in_memory or {}, tree, installed["kind"]),
        "kernel": kernel,
        "next_kernel": next_kernel,
        "secure_boot": boot.secure_boot(host),
        "signatures_enforced": boot.signatures_enforced(host),
        "consumers": _consumers(tree, in_memory or {}, installed["kind"]) if tree else None,
        "gpu_driver": gpus.driver(host, tree, in_memory or {}),
    }


def _kind(origin: Optional[str], installed: Optional[str]) -> Optional[str]:
    if origin == names.MELLANOX:
        return "doca" if installed == "doca" else "mlnx_ofed"
    return origin


def _loaded(
    host: Host, modules: Dict[str, loaded.Loaded], tree: Optional[Tree], installed: Optional[str]
) -> LoadedStack:
    present = [name for name in names.WATCHED if name in modules]
    origin = None
    if "ib_core" in modules:
        origin = _origin("ib_core", modules)
    elif tree and "ib_core" in tree.builtin:
        origin = names.INBOX
    versioned = ("mlx_compat", "mlx5_core", "mlx4_core") if origin == names.MELLANOX else ()
    stale: List[StaleModule] = []
    compared = present + [name for name in names.NVME if name in modules and tree and tree.path(name)]
    for name in compared if tree and tree.present else []:
        reason = _difference(host, name, modules, tree) if tree else None
        if reason:
            stale.append({"name": name, "reason": reason})
    return {
        "kind": _kind(origin, installed),
        "version": next(filter(None, (host.value("/sys/module/" + name + "/version") for name in versioned)), None),
        "modules": present,
        "stale": stale,
    }


def _origin(name: str, modules: Dict[str, loaded.Loaded]) -> str:
    if name in modules.get("mlx_compat", loaded.Loaded(0, [], False)).users:
        return names.MELLANOX
    if not modules[name].out_of_tree:
        return names.INBOX
    return names.MELLANOX if "mlx_compat" in modules else names.OFED


def _difference(host: Host, name: str, modules: Dict[str, loaded.Loaded], tree: Tree) -> Optional[str]:
    path = tree.path(name)
    if path is None:
        return f"it is loaded, but kernel {tree.release} no longer has it on disk"
    in_memory, on_disk = _origin(name, modules), tree.origin(name)
    # Kernels before 3.2 do not mark modules from outside, so a difference in origin needs the file's word too.
    if in_memory == on_disk and name not in ("ib_core", "mlx_compat"):
        return None
    module = tree.module(name)
    same = loaded.same_build(host, name, module) if module else None
    if in_memory != on_disk and not same:
        return f"the loaded one is the {in_memory} build, and {path} is the {on_disk} build"
    return f"{path} is another build than the loaded one" if same is False else None


def _consumers(tree: Tree, modules: Dict[str, loaded.Loaded], installed: Optional[str]) -> List[Consumer]:
    kind = _kind(tree.origin("ib_core"), installed)
    if not symbols.consumer_names(tree, kind):
        return []
    found = symbols.consumers(tree, symbols.core_of_tree(tree), kind)
    return [{**consumer, "loaded": consumer["name"] in modules} for consumer in found]
