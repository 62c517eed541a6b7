# SPDX-License-Identifier: GPL-3.0-or-later
"""What Intel's packages are called, what they displace, and which release serves which kernel."""

import re
from typing import Iterable, List, Optional, Tuple

from .._system.errors import Objection

MODULES, DRIVER = "mpss-modules", "ofed-driver"
# A module package carries its kernel's release in its name.
PER_KERNEL = re.compile(r"(mpss-modules|ofed-driver)-(?:dev-|devel-)?(\d+\.\d+.*?)(?:-devel)?$")
# ofed-driver is a whole RDMA core, and Intel's dapl brings mpxyd.
DISPLACED = re.compile(r"(kernel-ib|compat-rdma|dapl)(-devel)?$|dapl-(devel-static|utils)$|infinipath-(libs|devel)$")
DAPL = ("dapl", "dapl-devel", "dapl-devel-static", "dapl-utils")
DRIVER_MODULES = ("ibscif", "ibp_server")
# In the order in which they start.
SERVICES = ("mpss", "ofed-mic", "mpxyd")
# The states of mpss.service in which mpssd runs, or is about to.
UP = ("active", "activating")
FILE_NAME = re.compile(r"mpss-(\d+(?:\.\d+)+)")
BUILD_TOOLS = ("gcc", "make", "rpm-build")


def per_kernel(name: str) -> Tuple[Optional[str], Optional[str]]:
    """A module package's family and kernel."""
    found = PER_KERNEL.match(name)
    return (found.group(1), found.group(2)) if found else (None, None)


def has(names: Iterable[str], family: str, kernel: Optional[str] = None) -> bool:
    """Whether the modules themselves, not just their headers, are among the packages."""
    kernels = [per_kernel(name)[1] for name in names if name == f"{family}-{per_kernel(name)[1]}"]
    return kernel in kernels if kernel else bool(kernels)


def displaced(names: Iterable[str]) -> List[str]:
    return sorted(filter(DISPLACED.match, names))


def _numbers(text: str) -> Tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", text)[:2])


def unfit(version: str, kernel: str) -> Optional[Objection]:
    if _numbers(version)[:1] != (3,):
        return Objection(f"MPSS {version} is not supported", "Give a release of MPSS 3; the last is 3.8.6")
    if _numbers(kernel) >= (3, 10) and _numbers(version) < (3, 3):
        reason = f"kernel {kernel} needs MPSS 3.3 or later, and this is {version}"
        return Objection(reason, "Give a later release; the last is 3.8.6")
    return None
