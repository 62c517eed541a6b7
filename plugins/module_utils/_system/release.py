# SPDX-License-Identifier: GPL-3.0-or-later
"""Which system a host runs."""

import os
import re
from typing import Dict, Optional

from .._typing import TypedDict
from .commands import which
from .host import Host
from .units import systemd_runs

FAMILIES = {
    "debian": ("debian", "ubuntu"),
    "redhat": ("rhel", "centos", "fedora", "rocky", "almalinux", "ol", "scientific"),
    "suse": ("suse", "sles", "sles_hpc", "sle_hpc", "opensuse", "opensuse-leap"),
}
PACKAGE_MANAGERS = {"debian": ("apt",), "redhat": ("dnf", "yum"), "suse": ("zypper",)}


class System(TypedDict):
    """`family` is None on a system that the collection does not know. `distribution` is os-release's ID."""

    family: Optional[str]
    distribution: Optional[str]
    name: Optional[str]
    version: Optional[str]
    major: Optional[int]
    architecture: str
    kernel: str
    hostname: str
    boot_id: Optional[str]
    package_manager: Optional[str]
    systemd: bool
    root: bool


def describe(host: Host) -> System:
    release = os_release(host)
    names = [release.get("ID", ""), *release.get("ID_LIKE", "").split()]
    family = next((family for name in names for family, ids in FAMILIES.items() if name.lower() in ids), None)
    version = release.get("VERSION_ID")
    major = re.match(r"\d+", version or "")
    uname = os.uname()
    return {
        "family": family,
        "distribution": release.get("ID", "").lower() or None,
        "name": release.get("PRETTY_NAME") or release.get("NAME"),
        "version": version,
        "major": int(major.group()) if major else None,
        "architecture": uname.machine,
        "kernel": uname.release,
        "hostname": uname.nodename,
        "boot_id": host.boot_id(),
        "package_manager": _package_manager(family),
        "systemd": systemd_runs(host),
        "root": os.geteuid() == 0,
    }


def os_release(host: Host) -> Dict[str, str]:
    text = host.read("/etc/os-release") or host.read("/usr/lib/os-release")
    if text:
        return {key: value.strip().strip("\"'") for key, value in re.findall(r"^\s*(\w+)=(.*)$", text, re.M)}
    # RHEL 6 and its rebuilds have no os-release.
    line = host.value("/etc/redhat-release") or ""
    version = re.search(r"release (\d+(?:\.\d+)?)", line)
    if not version:
        return {}
    return {"ID": "centos" if "CentOS" in line else "rhel", "VERSION_ID": version.group(1), "PRETTY_NAME": line}


def _package_manager(family: Optional[str]) -> Optional[str]:
    return next((name for name in PACKAGE_MANAGERS.get(family or "", ()) if which(name)), None)
