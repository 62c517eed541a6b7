# SPDX-License-Identifier: GPL-3.0-or-later
"""Tell the installed driver stack from the package database and the text of ofed_info."""

import re
from typing import Dict, List, Optional

from .._kmod.names import INBOX, MELLANOX, MPSS, OFED
from .._pkg.database import Packages
from .._system.host import Host
from .types import InstalledStack, StackPackage

MELLANOX_KERNEL = re.compile(
    r"(kmod-)?mlnx-ofa_kernel(-modules|-dkms|-kmp-\w+)?$|mlnx-ofed-kernel-(dkms|modules|utils)"
)
# doca-host only adds a repository, so it is no sign of a stack.
DOCA_PROFILE = re.compile(r"doca-(all|networking|ofed|ofed-userspace|roce|host-basic|ufm|runtime)$")
OFED_KERNEL = re.compile(r"(compat-rdma|kernel-ib)$")
MPSS_PART = re.compile(r"(mpss-(daemon|modules)|ofed-driver|ofed-ibpd|libibscif)\b")
# Every stack ships these under the same names, and they must all come from one.
LIBRARY = re.compile(
    r"(rdma|rdma-core(-devel)?|ibverbs-providers|(ibverbs|rdmacm)-utils|python3-pyverbs|ibacm|infiniband-diags"
    r"|lib(ibverbs|rdmacm|ibumad|ibmad|ibnetdisc)(\d(t64)?|-utils|-dev|-devel|-devel-static)?)$"
)
# DOCA 3.2 and later number rdma-core after their own release, 2510.0.11, where upstream has two digits.
MELLANOX_BUILD = re.compile(r"mlnx|OFED\.\d|^(\d+:)?2\d{3}\.", re.I)
OFED_INFO = re.compile(r"\b(MLNX_OFED_LINUX|OFED-internal|OFED)-([0-9][0-9A-Za-z.-]*[0-9A-Za-z])")
OFED_INFO_PATHS = ("/usr/bin/ofed_info", "/sos_commands/infiniband/ofed_info_-s")


def collect(host: Host, packages: Optional[Packages]) -> InstalledStack:
    names = sorted(packages or {})
    labels = dict(reversed(OFED_INFO.findall(next(filter(None, map(host.read, OFED_INFO_PATHS)), ""))))
    mellanox_label = labels.get("MLNX_OFED_LINUX") or labels.get("OFED-internal")
    mellanox = list(filter(MELLANOX_KERNEL.match, names))
    doca = list(filter(DOCA_PROFILE.match, names))
    ofed = list(filter(OFED_KERNEL.match, names))
    # MPSS replaces the kernel package of the stack below it with ofed-driver.
    replaced = any(name.startswith("ofed-driver") for name in names)
    by_label = packages is None or replaced or "ofed-scripts" in names

    def version(candidates: List[str]) -> Optional[str]:
        return _upstream((packages or {})[candidates[0]][-1]) if candidates else None

    versions = {}
    if mellanox or doca or (mellanox_label and by_label):
        versions["doca" if doca else "mlnx_ofed"] = mellanox_label or version(mellanox)
    # MLNX_OFED 1.x and 2.0 called their kernel package kernel-ib too.
    packaged = ofed and (mellanox or not mellanox_label)
    if packaged or (not versions and (replaced or ("OFED" in labels and by_label))):
        versions["ofed"] = labels.get("OFED") or version(ofed)
    kinds = list(versions)
    libraries = list(filter(LIBRARY.match, names))
    kind = kinds[0] if kinds else "inbox" if libraries else None
    return {
        "kind": kind,
        "version": versions[kinds[0]] if kinds else version([n for n in libraries if n == "rdma-core"]),
        "doca_version": version(doca),
        "kinds": kinds,
        "mpss": version([name for name in names if name == "mpss-daemon"]),
        "packages": None if packages is None else _origins(packages, kind),
    }


def _upstream(version: str) -> str:
    return version.rpartition(":")[2].rsplit("-", 1)[0]


def _origins(packages: Packages, kind: Optional[str]) -> Dict[str, StackPackage]:
    found: Dict[str, StackPackage] = {}
    for name, versions in packages.items():
        origin: Optional[str]
        if MELLANOX_KERNEL.match(name) or DOCA_PROFILE.match(name):
            origin = MELLANOX
        elif OFED_KERNEL.match(name):
            origin = OFED
        elif MPSS_PART.match(name):
            origin = MPSS
        elif LIBRARY.match(name):
            origin = _library_origin(versions[-1], kind)
        else:
            continue
        found[name] = {"version": versions[-1], "origin": origin, "library": bool(LIBRARY.match(name))}
    return found


def _library_origin(version: str, kind: Optional[str]) -> Optional[str]:
    if MELLANOX_BUILD.search(version):
        return MELLANOX
    # install.pl builds on the host from upstream's sources, and nothing in the version marks the result.
    return None if kind == "ofed" else INBOX
