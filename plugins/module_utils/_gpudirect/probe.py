# SPDX-License-Identifier: GPL-3.0-or-later
"""What NVIDIA's GPU driver on disk offers each kernel, and whether DKMS could build it again."""

import re
from typing import List, Optional

from .._facts import gpus
from .._facts.observation import Known
from .._kmod import boot, elf, names, symbols
from .._kmod.tree import Tree, module_name
from .._system.commands import which
from .._system.host import Host
from .._typing import TypedDict

# Debian calls the modules and their source nvidia-current, nvidia-tesla-470 and the like.
DRIVER = re.compile(r"nvidia([-_](current|open|srv|tesla|\d+))*")
DKMS = "/var/lib/dkms/"


class Options(TypedDict):
    kernel: Optional[str]
    own_list: str


class Source(TypedDict):
    name: str
    version: str
    installed: bool
    obstacle: Optional[str]


class Build(TypedDict):
    """`interface` says that the RDMA core takes a peer-memory module, and `problems` are those of `module`."""

    kernel: str
    driver: bool
    version: Optional[str]
    open: bool
    dmabuf: bool
    interface: bool
    module: Optional[str]
    problems: List[str]
    advice: str
    source: Optional[Source]


class Probe(TypedDict):
    """`builds` has the kernel that the host is set up for, and then the one that boots next."""

    builds: List[Build]
    other_kernels: List[str]
    site_loads: List[str]
    locked_down: bool
    setpci: bool


def probe(host: Host, facts: Known, options: Options) -> Probe:
    stack = facts["stack"]
    present = [each["release"] for each in (stack["kernel"], stack["next_kernel"]) if each and each["present"]]
    releases = [options["kernel"]] if options["kernel"] else sorted(set(present), key=present.index)
    builds = [_build(Tree(host, release), facts) for release in releases]
    others = host.listdir("/lib/modules") if builds and not builds[0]["driver"] else []
    lists = [path for pattern in symbols.LOADED_AT_BOOT for path in host.glob(pattern) if path != options["own_list"]]
    listed = re.findall(r"^[ \t]*([\w-]+)", "\n".join(host.read(path) or "" for path in lists), re.M)
    return {
        "builds": builds,
        "other_kernels": [release for release in others if _driver(Tree(host, release))],
        "site_loads": [name for name in map(module_name, listed) if name.endswith(("peermem", "peer_mem"))],
        "locked_down": "[none]" not in (host.value("/sys/kernel/security/lockdown") or "[none]"),
        "setpci": bool(which("setpci")),
    }


def _driver(tree: Tree) -> Optional[str]:
    return next((name for name in ("nvidia", *tree.added()) if DRIVER.fullmatch(name) and tree.path(name)), None)


def _build(tree: Tree, facts: Known) -> Build:
    stack, name = facts["stack"], _driver(tree)
    driver, core = tree.module(name) if name else None, symbols.core_of_tree(tree)
    # The two conflict, so the older one stays wherever it runs.
    running = stack["gpu_driver"]["peermem"] if stack["gpu_driver"] else None
    choices = [f"{name}_peermem", "nv_peer_mem"][running == "nv_peer_mem" :]
    chosen = next(filter(tree.path, choices), None)
    module = tree.module(chosen) if chosen else None
    known_as = "nv_peer_mem" if chosen == "nv_peer_mem" else "nvidia_peermem"
    version = driver.version if driver else None
    return {
        "kernel": tree.release,
        "driver": bool(name),
        "version": version,
        "open": "GPL" in driver.info.get("license", "") if driver else bool(name and _runs_open(facts)),
        "dmabuf": gpus.has_dmabuf(tree.release, tree, stack["loaded"]["modules"]),
        "interface": symbols.PEER_MEMORY in core if core else tree.origin("ib_core") == names.MELLANOX,
        "module": chosen,
        "problems": symbols.mismatches(known_as, module.imports(), core) if module and core else [],
        "advice": symbols.advice(known_as, stack["installed"]["kind"], tree),
        "source": _source(tree, version, core, facts),
    }


def _runs_open(facts: Known) -> bool:
    running = facts["stack"]["gpu_driver"]
    return bool(running and running["open"])


def _source(tree: Tree, version: Optional[str], core: Optional[elf.Symbols], facts: Known) -> Optional[Source]:
    """The source of the driver that the kernel has, else the newest."""
    host = tree.host
    found = [path.split("/")[4:6] for path in host.glob(DKMS + "nvidia*/[0-9]*/source") if host.isdir(path)]
    found = [each for each in found if DRIVER.fullmatch(each[0]) and version in (None, each[1])]
    if not found:
        return None
    name, chosen = max(found, key=lambda each: boot.version_key(each[1]))
    links = [host.readlink(path) or "" for path in host.glob(f"{DKMS}{name}/kernel-{tree.release}-*")]
    installed = any(link.startswith(f"{chosen}/{tree.release}/") for link in links)
    return {"name": name, "version": chosen, "installed": installed, "obstacle": _obstacle(tree, core, facts)}


def _obstacle(tree: Tree, core: Optional[elf.Symbols], facts: Known) -> Optional[str]:
    """Why a build would fail, would not fit either, or might leave a driver that the kernel refuses."""
    host, release = tree.host, tree.release
    if facts["stack"]["signatures_enforced"]:
        return "the kernel enforces signatures, and DKMS may not have an enrolled key"
    if not host.isdir(tree.directory + "/build"):
        return f"the headers of kernel {release} are not installed"
    if not core or symbols.PEER_MEMORY not in core:
        return None
    # The driver's Kbuild takes the first of these that exists.
    top = "/usr/src/ofa_kernel-dkms" if host.exists("/usr/src/ofa_kernel-dkms") else "/usr/src/ofa_kernel"
    places = [*host.glob(f"{top}/*/{release}"), f"{top}/{release}", top + "/default"]
    own = [tree.directory + "/build"] * (tree.origin("ib_core") == names.INBOX)
    headers = next(filter(host.isdir, places + own), None)
    if headers is None:
        return f"the stack's headers are not in {top}"
    row = re.search(rf"^0x([0-9a-f]+)\t{symbols.PEER_MEMORY}\t", host.read(headers + "/Module.symvers") or "", re.M)
    fits = row and core[symbols.PEER_MEMORY] in (None, int(row.group(1), 16))
    return None if fits else f"{headers}/Module.symvers is not that of the RDMA core of kernel {release}"
