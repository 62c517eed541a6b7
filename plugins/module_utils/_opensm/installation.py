# SPDX-License-Identifier: GPL-3.0-or-later
"""The opensm that a host has: its packaging, its processes and what starts them."""

import os
import re
from typing import Dict, List, Optional

from .._system.host import Host
from .._system.state import state_path
from .._typing import TypedDict
from . import conf

PROGRAM = "/usr/sbin/opensm"
UNITS = "/etc/systemd/system"
DEBIAN_PORTS = "/etc/default/opensm"
STATE = state_path("opensm")
# The first line of every file that the role owns.
MARK = "# Written by the role ibstack.infiniband.opensm."
SERVICES = ("opensm.service", "opensmd.service")
DIRECTORIES = ("/etc/opensm", "/etc/rdma")

_VENDOR_SERVICE = (
    "/etc/init.d/opensmd",
    "/etc/rc.d/init.d/opensmd",
    "/usr/lib/systemd/system/opensmd.service",
    "/lib/systemd/system/opensmd.service",
)
_BOOT_LINKS = (
    UNITS + "/*.wants/opensm.service",
    UNITS + "/*.wants/opensmd.service",
    "/etc/rc?.d/S??opensmd",
    "/etc/rc.d/rc?.d/S??opensmd",
)


class Build(TypedDict):
    """The program's version, the options that it knows, and the directory that it was built to read."""

    version: Optional[str]
    vendor: bool
    options: List[str]
    defaults: Dict[str, str]
    directory: Optional[str]


class Process(TypedDict):
    """`id` differs between two processes even when they get one pid."""

    pid: int
    id: str
    unit: Optional[str]


def service(host: Host) -> str:
    """The name under which the package's users know the service."""
    return SERVICES[any(host.exists(path) for path in _VENDOR_SERVICE)]


def boot_links(host: Host) -> List[str]:
    found = (path for pattern in _BOOT_LINKS for path in host.glob(pattern))
    return sorted({os.path.join(host.realpath(os.path.dirname(path)), os.path.basename(path)) for path in found})


def build(host: Host) -> Build:
    text = host.run([PROGRAM, "--config", "/dev/null", "--create-config", "/dev/stdout"], timeout=20).out
    version = re.search(r"^OpenSM (\d+(?:\.\d+)+)(\S*)", text, re.M)
    defaults = {name: value for name, value in conf.parse(text) if re.fullmatch(r"[a-z][a-z0-9_]*", name)}
    return {
        "version": version.group(1) if version else None,
        "vendor": bool(version and "MLNX" in version.group(2).upper()),
        "options": sorted(defaults),
        "defaults": {name: value for name, value in defaults.items() if not conf.is_secret(name)},
        "directory": os.path.dirname(defaults.get("partition_config_file", "")) or None,
    }


def processes(host: Host) -> List[Process]:
    found: List[Process] = []
    for pid in filter(str.isdigit, host.listdir("/proc")):
        name, _bracket, rest = (host.read(f"/proc/{pid}/stat") or "").partition("(")[2].rpartition(")")
        fields = rest.split()
        # A chroot that shares /proc sees the processes of the machine around it.
        if name == "opensm" and fields[0] != "Z" and host.readlink(f"/proc/{pid}/root") in ("/", None):
            found.append({"pid": int(pid), "id": f"{pid}:{fields[19]}", "unit": _unit(host, pid)})
    return found


def _unit(host: Host, pid: str) -> Optional[str]:
    found = re.search(r"^\d+:(?:name=systemd)?:.*/([^/]+\.service)$", host.read("/proc/" + pid + "/cgroup") or "", re.M)
    return found.group(1) if found else None
