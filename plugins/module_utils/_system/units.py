# SPDX-License-Identifier: GPL-3.0-or-later
"""systemd's units."""

import re
from typing import Dict, Optional, Sequence

from .._typing import TypedDict
from .commands import must, run
from .errors import Failure
from .host import Host

_PROPERTIES = "LoadState,ActiveState,SubState,UnitFileState,MainPID,NeedDaemonReload"


class Unit(TypedDict):
    """`active`, `sub` and `enabled` are in systemd's words."""

    exists: bool
    active: Optional[str]
    sub: Optional[str]
    enabled: Optional[str]
    pid: Optional[int]
    needs_reload: bool


def systemd_runs(host: Host) -> bool:
    """False in a chroot, even one that shares the machine's /run."""
    if not host.live or not host.isdir("/run/systemd/system"):
        return False
    own, first = host.stat("/"), host.stat("/proc/1/root")
    return own is None or first is None or (own.st_dev, own.st_ino) == (first.st_dev, first.st_ino)


def systemctl(*words: str) -> str:
    return must(["systemctl", *words], 300)


def is_active(name: str) -> bool:
    return run(["systemctl", "is-active", "--quiet", name]).rc == 0


def is_enabled(name: str) -> bool:
    return run(["systemctl", "--root=/", "is-enabled", name]).out.strip() == "enabled"


def reload_systemd() -> None:
    if systemd_runs(Host()):
        run(["systemctl", "daemon-reload"], timeout=300)


def show(host: Host, names: Sequence[str], systemd: bool) -> Dict[str, Unit]:
    if not systemd or not names:
        return {name: _unit_on_disk(host, name) for name in names}
    answer = host.run(["systemctl", "show", "--property=" + _PROPERTIES, "--", *names])
    blocks = answer.out.strip().split("\n\n")
    if answer.rc != 0 or len(blocks) != len(names):
        raise Failure(f"systemctl show {' '.join(names)} failed: {answer.err.strip()}")
    return {name: _unit(dict(re.findall(r"^(\w+)=(.*)$", block, re.M))) for name, block in zip(names, blocks)}


def _unit(properties: Dict[str, str]) -> Unit:
    return {
        "exists": properties.get("LoadState") != "not-found",
        "active": properties.get("ActiveState"),
        "sub": properties.get("SubState"),
        "enabled": properties.get("UnitFileState") or None,
        "pid": int(properties.get("MainPID") or 0) or None,
        "needs_reload": properties.get("NeedDaemonReload") == "yes",
    }


def _unit_on_disk(host: Host, name: str) -> Unit:
    state = host.run(["systemctl", "--root=/", "is-enabled", "--", name]).out.strip()
    known = state not in ("", "not-found")
    return _unit({"LoadState": "loaded" if known else "not-found", "UnitFileState": state if known else ""})
