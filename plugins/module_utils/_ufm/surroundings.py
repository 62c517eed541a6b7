# SPDX-License-Identifier: GPL-3.0-or-later
"""Read what UFM's installer and `ufmd` check. The planner judges it."""

import os
import re
import shutil
import stat
from typing import Dict, List, Optional

from .._system.host import Host
from .._typing import TypedDict
from .product import ROOT


class Listener(TypedDict):
    protocol: str
    port: int
    program: Optional[str]


class Selinux(TypedDict):
    running: str
    configured: Optional[str]


class Firewall(TypedDict):
    program: str
    closed: List[str]


class Disk(TypedDict):
    bytes: int
    used_by: List[str]


# A socket that waits for others: LISTEN for TCP, and unconnected for UDP.
_WAITING = {"tcp": "0A", "udp": "07"}


def resolves(host: Host, name: str) -> bool:
    return host.run(["getent", "ahosts", name], timeout=15).rc == 0


def selinux(host: Host) -> Selinux:
    configured = re.search(r"(?m)^\s*SELINUX=[\"']?(\w+)", host.read("/etc/selinux/config") or "")
    return {
        "running": {"1": "enforcing", "0": "permissive"}.get(host.value("/sys/fs/selinux/enforce") or "", "disabled"),
        "configured": configured.group(1).lower() if configured else None,
    }


def free_bytes(host: Host) -> int:
    directory = ROOT
    while not host.exists(directory):
        directory = os.path.dirname(directory)
    return shutil.disk_usage(host.path(directory)).free


def listeners(host: Host, wanted: Dict[str, List[int]]) -> List[Listener]:
    """Who holds one of the `wanted` ports, by protocol."""
    sockets: Dict[str, Listener] = {}
    for protocol, numbers in wanted.items():
        for table in (protocol, protocol + "6"):
            for row in (line.split() for line in (host.read("/proc/net/" + table) or "").splitlines()[1:]):
                number = int(row[1].rpartition(":")[2], 16)
                if number in numbers and row[3] == _WAITING[protocol]:
                    sockets[f"socket:[{row[9]}]"] = {"protocol": protocol, "port": number, "program": None}
    for path in host.glob("/proc/[0-9]*/fd/*") if sockets else ():
        holder = sockets.get(host.readlink(path) or "")
        if holder and not holder["program"]:
            holder["program"] = host.value(path.partition("/fd/")[0] + "/comm")
    return sorted(sockets.values(), key=lambda one: (one["protocol"], one["port"]))


def sudoers_included(host: Host) -> Optional[bool]:
    """None where sudo is not installed."""
    text = host.read("/etc/sudoers")
    included = re.search(r"(?m)^[#@]includedir\s+/etc/sudoers\.d\b", text or "")
    return None if text is None else bool(included) and host.isdir("/etc/sudoers.d")


def tmp_is_open(host: Host) -> bool:
    status = host.stat("/tmp")
    return bool(status and status.st_mode & stat.S_IWOTH)


def firewall(host: Host) -> Optional[Firewall]:
    """The firewall that runs, and which of http and https it keeps out."""
    ports = {"http": "80", "https": "443"}
    listed = host.run(["firewall-cmd", "--list-all"], timeout=30)
    if listed.rc == 0:
        words = " ".join(re.findall(r"(?m)^\s*(?:services|ports|target):(.*)$", listed.out)).split()
        closed = [name for name, port in ports.items() if not {name, port + "/tcp", "ACCEPT"} & set(words)]
        return {"program": "firewalld", "closed": closed}
    status = host.run(["ufw", "status"], timeout=30).out
    if "Status: active" in status:
        allowed = re.split(r"[\s,/]+", " ".join(re.findall(r"(?m)^(\S+)\s+ALLOW", status)))
        return {"program": "ufw", "closed": [name for name, port in ports.items() if port not in allowed]}
    return None


def block_device(host: Host, path: str) -> Optional[Disk]:
    """Its size, and what uses it. None if there is no such device."""
    name = os.path.basename(host.realpath(path))
    directory = "/sys/class/block/" + name
    sectors = host.value(directory + "/size")
    if not sectors or not host.exists(path):
        return None
    tables = (host.read("/proc/mounts") or "") + (host.read("/proc/swaps") or "")
    rows = (line.split() for line in tables.splitlines() if line.startswith("/"))
    users = [
        row[1] if row[1].startswith("/") else "swap" for row in rows if host.realpath(row[0]) == host.realpath(path)
    ]
    parts = [os.path.basename(os.path.dirname(file)) for file in host.glob(directory + "/*/partition")]
    return {"bytes": int(sectors) * 512, "used_by": users + host.listdir(directory + "/holders") + parts}
