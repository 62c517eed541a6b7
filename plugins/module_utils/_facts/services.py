# SPDX-License-Identifier: GPL-3.0-or-later
"""The programs that use the fabric, as they run now."""

import re
from typing import Dict, List, Optional

from .._pkg.database import Packages
from .._system.host import Host
from .attributes import integer, numbered
from .types import Mpxyd, Opensm, Services, Slurmd, Ufm

UFM_CONFIGS = ("/opt/ufm/files/conf/gv.cfg", "/opt/ufm/conf/gv.cfg")
UFM_DEFAULT_INTERFACE = "ib0"
WATCHED = ("slurmd", "mpxyd", "opensm")
OPENSM = "/usr/sbin/opensm"


def collect(host: Host, packages: Optional[Packages]) -> Services:
    """Each is None where the host does not have it."""
    processes = _processes(host)
    mpxyd: Optional[Mpxyd] = None
    if host.exists("/etc/mpxyd.conf") or "mpxyd" in (processes or {}):
        mpxyd = {"running": None if processes is None else "mpxyd" in processes}
    return {
        "opensm": _opensm(host, (processes or {}).get("opensm"), (packages or {}).get("opensm")),
        "slurmd": _slurmd(host, (processes or {}).get("slurmd")),
        "mpxyd": mpxyd,
        "ufm": _ufm(host),
    }


def _opensm(host: Host, pid: Optional[str], versions: Optional[List[str]]) -> Optional[Opensm]:
    """Only the package's own program: UFM runs another under the same name."""
    if not pid or not versions or not (host.readlink(f"/proc/{pid}/exe") or OPENSM).startswith(OPENSM):
        return None
    version = versions[-1]
    return {"version": version, "upstream": bool(re.match(r"(\d+:)?3\.", version)) and "mlnx" not in version.lower()}


def _processes(host: Host) -> Optional[Dict[str, str]]:
    """The ids of the watched programs. None if init is out of sight, and so others may be."""
    if _name(host, "1") is None and host.live:
        return None
    names = [(_name(host, pid), pid) for pid in reversed(numbered(host.listdir("/proc")))]
    if not any(name for name, _pid in names):
        return None
    return {name: pid for name, pid in names if name in WATCHED}  # type: ignore[misc]


def _name(host: Host, pid: str) -> Optional[str]:
    name = host.value(f"/proc/{pid}/comm")
    if name or host.live:
        return name
    found = re.match(r"Name:\s*(.+)", host.read(f"/proc/{pid}/status") or "")
    return found.group(1) if found else None


def _slurmd(host: Host, pid: Optional[str]) -> Optional[Slurmd]:
    if pid is None:
        return None
    limit = re.search(r"^Max locked memory\s+(\S+)", host.read(f"/proc/{pid}/limits") or "", re.M)
    memory = re.search(r"^MemTotal:\s+([0-9]+) kB", host.read("/proc/meminfo") or "", re.M)
    soft = limit.group(1) if limit else None
    return {
        "pid": int(pid),
        "memlock_unlimited": None if soft is None else soft == "unlimited",
        "memlock_bytes": integer(soft),
        "memory_bytes": int(memory.group(1)) * 1024 if memory else None,
    }


def _ufm(host: Host) -> Optional[Ufm]:
    for path in UFM_CONFIGS:
        text = host.read(path)
        if text is not None:
            found = re.search(r"^[ \t]*fabric_interface[ \t]*[=:][ \t]*([^\s#;]+)", text, re.M)
            return {"config": path, "fabric_interface": found.group(1) if found else UFM_DEFAULT_INTERFACE}
    return None
