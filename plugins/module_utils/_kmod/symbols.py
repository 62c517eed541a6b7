# SPDX-License-Identifier: GPL-3.0-or-later
"""Say which modules of other products will not load on a given RDMA core, by the test that the kernel makes."""

import os
import re
from typing import Iterable, List, Optional, Set

from .._facts.types import Consumer
from .._system.host import Host
from . import elf, loaded, names
from .tree import SUFFIXES, Tree, module_name

# What only an RDMA core exports. The last is the hook by which every Mellanox or OFED build ties itself to its core.
RDMA_SYMBOL = re.compile(r"_{0,2}(ib|ibdev|rdma|iw_cm)_|backport_dependency_symbol$")
PEER_MEMORY = "ib_register_peer_memory_client"
SHOWN = 3
LOADED_AT_BOOT = ("/etc/modules", "/etc/modules-load.d/*.conf", "/usr/lib/modules-load.d/*.conf")
# A stack may bring these, or a dummy, or nothing.
PROTOCOLS = ("rds_rdma", "smc")


def core_of_tree(tree: Tree) -> Optional[elf.Symbols]:
    """None if a part cannot be read, or is built into the kernel."""
    if tree.path("ib_core") is None or tree.builtin.intersection(names.CORE):
        return None
    return _merge(tree.module(name) for name in names.CORE if tree.path(name))


def core_of_directory(directory: str) -> Optional[elf.Symbols]:
    """The core in unpacked packages for one kernel: from the modules, else from a Module.symvers."""
    files = sorted(os.path.join(top, name) for top, _directories, found in os.walk(directory) for name in found)
    modules = {module_name(path): path for path in files if path.endswith(SUFFIXES)}
    if "ib_core" in modules:
        return _merge(elf.read(path) for name, path in modules.items() if name in names.CORE)
    found: elf.Symbols = {}
    for path in files:
        if os.path.basename(path) == "Module.symvers" and os.path.isfile(path):
            with open(path, encoding="utf-8", errors="replace") as stream:
                rows = re.findall(r"^0x([0-9a-f]+)\t(\S+)\t(\S+)", stream.read(), re.M)
            found.update((name, int(crc, 16) or None) for crc, name, owner in rows if module_name(owner) in names.CORE)
    return found or None


def _merge(modules: Iterable[Optional[elf.Module]]) -> Optional[elf.Symbols]:
    found: elf.Symbols = {}
    for module in modules:
        if module is None:
            return None
        found.update(module.exports())
    return found or None


def _in_use(host: Host) -> Set[str]:
    """The modules that are loaded, or that the boot or a mount will load."""
    lists = "\n".join(host.read(path) or "" for pattern in LOADED_AT_BOOT for path in host.glob(pattern))
    found = {module_name(name) for name in re.findall(r"^[ \t]*([\w-]+)", lists, re.M)}
    if re.search(r"^[ \t]*[^#\s]+[ \t]+\S+[ \t]+(cifs|smb3)\b", host.read("/etc/fstab") or "", re.M):
        found.add("cifs")
    return found.union(loaded.modules(host) or ())


def consumer_names(tree: Tree, kind: Optional[str]) -> List[str]:
    """The kernel's own users of the core, such as ksmbd, count under a vendor's stack and where they are in use."""
    others = [name for name in tree.added() if not names.of_a_stack(name)]
    if kind not in (None, "inbox"):
        own = [name for name in _in_use(tree.host) if not tree.out_of_tree(name)]
        others += [name for name in own if name in PROTOCOLS or not names.of_a_stack(name)]
    others = [name for name in others if "ib_core" in tree.needs(name)]
    return sorted({name for name in (*names.CONSUMERS, *others) if tree.path(name)})


def consumers(tree: Tree, core: Optional[elf.Symbols], kind: Optional[str]) -> List[Consumer]:
    """Each such module of a kernel, with its `problems` on the core of stack `kind`; None where that is unknown.

    Without the core's symbols, as before DKMS has built it, a change of origin alone predicts the break.
    """
    found: List[Consumer] = []
    for name in consumer_names(tree, kind):
        module = tree.module(name)
        problems = None
        if module and core:
            problems = mismatches(name, module.imports(), core)
        elif module and kind and names.ORIGIN_OF_KIND[kind] != tree.origin("ib_core"):
            linked = any(RDMA_SYMBOL.match(symbol) for symbol in module.imports())
            problems = ["is linked against the RDMA core that would be replaced"] if linked else []
        found.append({"name": name, "path": tree.path(name), "problems": problems, "rebuild": advice(name, kind, tree)})
    return found


def mismatches(name: str, imports: elf.Symbols, core: elf.Symbols) -> List[str]:
    differing = [s for s, crc in imports.items() if crc is not None and core.get(s) not in (None, crc)]
    missing = [symbol for symbol in imports if symbol not in core and RDMA_SYMBOL.match(symbol)]
    problems = []
    if differing:
        problems.append("disagrees about the version of " + _some(differing))
    if missing:
        problems.append(f"needs {_some(missing)}, which the core lacks")
    if name == "nvidia_peermem" and PEER_MEMORY in core and PEER_MEMORY not in imports:
        problems.append("was built with no peer-memory core in sight, so it is an empty shell")
    return problems


def _some(symbols: List[str]) -> str:
    more = f" and {len(symbols) - SHOWN} more" if len(symbols) > SHOWN else ""
    return ", ".join(sorted(symbols)[:SHOWN]) + more


def _headers(tree: Tree, kind: Optional[str]) -> str:
    origin = names.ORIGIN_OF_KIND.get(kind or "")
    if origin == names.MELLANOX:
        return "/usr/src/ofa_kernel/default"
    if origin != names.OFED:
        return f"/lib/modules/{tree.release}/build"
    # MPSS's core, then OFED 1.5's, whose directory has no "default" in it.
    if tree.host.isdir("/usr/src/ofed-driver-" + tree.release):
        return "/usr/src/ofed-driver-" + tree.release
    return "/usr/src/ofa_kernel" if tree.host.exists("/usr/src/ofa_kernel/Module.symvers") else "/usr/src/compat-rdma"


def advice(name: str, kind: Optional[str], tree: Tree) -> str:
    headers = _headers(tree, kind)
    if name not in names.CONSUMERS and not tree.out_of_tree(name):
        return f"The kernel's own {name} loads only on the inbox stack. Use that, or build it against {headers}."
    text = (
        f"Rebuild {names.CONSUMERS.get(name, name)} for kernel {tree.release} against "
        f"{names.TITLES.get(kind or '', 'the RDMA core')} ({headers})"
    )
    if name == "ko2iblnd":
        return f"{text}: configure --with-o2ib={'yes' if kind == 'inbox' else headers}."
    return text + "."
