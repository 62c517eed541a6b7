# SPDX-License-Identifier: GPL-3.0-or-later
"""Read the packages, files and units that the planners asked for."""

import fnmatch
import re
import stat
from typing import Any, Dict, List, Optional

from ._host import Host
from ._package_db import Packages

Record = Dict[str, Any]

_PROPERTIES = "LoadState,ActiveState,SubState,UnitFileState,MainPID,NeedDaemonReload"


def packages(installed: Optional[Packages], patterns: List[str]) -> Packages:
    if not installed or not patterns:
        return {}
    wanted = re.compile("|".join(fnmatch.translate(pattern) for pattern in patterns))
    return {name: versions for name, versions in installed.items() if wanted.match(name)}


def files(host: Host, patterns: List[str]) -> Dict[str, Record]:
    """Path to `content` and `mode`, for the regular files that exist. `content` is None if it cannot be read."""
    found = {}
    for pattern in patterns:
        for path in host.glob(pattern) if re.search(r"[*?\[]", pattern) else [pattern]:
            status = host.stat(path)
            if status and stat.S_ISREG(status.st_mode):
                found[path] = {"content": host.read(path), "mode": f"{stat.S_IMODE(status.st_mode):04o}"}
    return found


def units(host: Host, names: List[str], systemd: bool) -> Dict[str, Record]:
    """Name to `exists`, `active`, `sub`, `enabled` (systemd's words, or None), `pid` and `needs_reload`."""
    if not names:
        return {}
    if not systemd:
        return {name: _unit_on_disk(host, name) for name in names}
    answer = host.run(["systemctl", "show", "--property=" + _PROPERTIES, "--", *names])
    blocks = answer.out.strip().split("\n\n")
    if answer.rc != 0 or len(blocks) != len(names):
        raise OSError(f"systemctl show {' '.join(names)} failed: {answer.err.strip()}")
    return {name: _unit(dict(re.findall(r"^(\w+)=(.*)$", block, re.M))) for name, block in zip(names, blocks)}


def _unit(properties: Dict[str, str]) -> Record:
    return {
        "exists": properties.get("LoadState") != "not-found",
        "active": properties.get("ActiveState"),
        "sub": properties.get("SubState"),
        "enabled": properties.get("UnitFileState") or None,
        "pid": int(properties.get("MainPID") or 0) or None,
        "needs_reload": properties.get("NeedDaemonReload") == "yes",
    }


def _unit_on_disk(host: Host, name: str) -> Record:
    state = host.run(["systemctl", "--root=/", "is-enabled", "--", name]).out.strip()
    known = state not in ("", "not-found")
    return _unit({"LoadState": "loaded" if known else "not-found", "UnitFileState": state if known else ""})
