# SPDX-License-Identifier: GPL-3.0-or-later
"""Choose the RPMs of an unpacked MPSS tarball, and rebuild those of the modules for another kernel."""

import fnmatch
import os
from typing import Dict, List, NamedTuple, Sequence

from .._system.commands import run, tail
from .._system.errors import Failure
from .._system.host import Host
from .._system.shell import Shell
from . import catalog


# OFED and Intel can both ship a dapl of one version and release. The time of the build tells them apart.
class Package(NamedTuple):
    name: str
    version: str
    built: str
    path: str


QUERY = "%{NAME} %{VERSION}-%{RELEASE} %{BUILDTIME}\\n"
REBUILD_CAUSES = {
    1: "the sources do not build for this kernel, or a build tool is missing. Intel's last kernel is that of RHEL 7.4; "
    "for a later one, install module packages built from patched sources first, and set mpss_ofed: false"
}


def describe(paths: Sequence[str]) -> List[Package]:
    """From the headers: people rename files."""
    answer = run(["rpm", "-qp", "--nosignature", "--qf", QUERY, *paths], 600) if paths else None
    rows = [line.split() for line in answer.out.splitlines()] if answer else []
    if answer and (answer.rc != 0 or len(rows) != len(paths)):
        raise Failure(f"mpss_source holds a damaged package: {tail(answer.err, 3)}")
    return [Package(row[0], row[1], row[2], path) for row, path in zip(rows, paths)]


def lacking(packages: Sequence[Package]) -> List[Package]:
    """Those of which this very build is not installed."""
    present = set(run(["rpm", "-q", "--qf", QUERY, *(each.name for each in packages)], 600).out.splitlines())
    return [package for package in packages if " ".join(package[:3]) not in present]


def rpms(directory: str) -> List[str]:
    names = [name for name in Host().listdir(directory) if name.endswith(".rpm") and not name.startswith(".")]
    return [os.path.join(directory, name) for name in names if "-debuginfo-" not in name]


class Media:
    def __init__(self, top: str, exclude: Sequence[str]) -> None:
        self.top = top
        self._exclude = exclude
        # Releases moved the module packages about, so they are known by name wherever they lie.
        directories = ("", "modules", "ofed", "ofed/modules")
        self._found: Dict[str, List[Package]] = {name: describe(rpms(os.path.join(top, name))) for name in directories}
        daemons = [package for package in self._found[""] if package.name == "mpss-daemon"]
        if not daemons:
            raise Failure(
                "mpss_source is not the MPSS tarball for Linux: it has no mpss-daemon package. "
                "Give mpss-<version>-linux.tar, not the -src or -k1om one."
            )
        self.version = daemons[0].version.partition("-")[0]

    def programs(self, directory: str) -> List[Package]:
        return [
            package
            for package in self._found[directory]
            if not catalog.per_kernel(package.name)[0]
            and not any(fnmatch.fnmatch(package.name, pattern) for pattern in self._exclude)
        ]

    def modules(self, family: str, kernel: str) -> List[Package]:
        every = [package for packages in self._found.values() for package in packages]
        return [package for package in every if catalog.per_kernel(package.name) == (family, kernel)]

    def source(self, family: str, kernel: str) -> str:
        found = [path for path in rpms(self.top + "/src") if os.path.basename(path).rsplit("-", 2)[0] == family]
        if not found:
            raise Failure(
                f"MPSS {self.version} has no {family} for kernel {kernel}, and no source RPM to build it from. Give "
                "the whole tarball, or boot a kernel that it supports."
            )
        return found[0]


def rebuild(shell: Shell, source: str, family: str, kernel: str, directory: str) -> List[Package]:
    macros = {"_topdir": os.path.join(directory, family), "KERNEL_VER": kernel, "KVERSION": kernel}
    defines = [word for name, value in sorted(macros.items()) for word in ("--define", name + " " + value)]
    shell.check(["rpmbuild", "--rebuild", *defines, source], REBUILD_CAUSES)
    built = describe([path for top in Host().glob(macros["_topdir"] + "/RPMS/*") for path in rpms(top)])
    wanted = [package for package in built if catalog.per_kernel(package.name) == (family, kernel)]
    if not catalog.has([package.name for package in wanted], family, kernel):
        raise Failure(
            f"The rebuild of {family} gave no package for kernel {kernel}, only "
            f"{', '.join(package.name for package in built) or 'none at all'}. Boot that kernel and run again."
        )
    return wanted
