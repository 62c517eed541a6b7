# SPDX-License-Identifier: GPL-3.0-or-later
"""Make systemd-networkd read its files, and leave the links of others as they are.

A reload reconfigures every link whose file is newer than networkd's copy, and netplan's generator renews all of its
files at each `systemctl daemon-reload`. That takes floating addresses off, and before systemd 257 all others too for a
moment. KeepConfiguration prevents it, but there only across a restart.
"""

import contextlib
import os
import re
import time
from typing import Collection, List

from ..._system.commands import must, run
from ..._system.files import remove, write_atomic
from ..._system.formats import variables
from ..._system.host import Host
from ..._system.units import systemctl

UNIT = "systemd-networkd.service"
GENTLE_SINCE = 257
KEEP = "/run/systemd/network/{}.d/zz-ibstack-keep.conf"
# From then on networkd counts the drop-ins that are gone as a change.
SPARED = "/run/ibstack-networkd-spared"


def reload(ours: Collection[str]) -> None:
    host = Host()
    remove(*host.glob(KEEP.format("*")))  # Of a run that was cut off.
    theirs = _files_in_use(host, ours)
    if not (theirs and _any_renewed(host, theirs)):
        must(["networkctl", "reload"])
        return
    rough = _is_rough()
    drop_ins = [KEEP.format(os.path.basename(path)) for path in theirs]
    try:
        write_atomic(SPARED, "")
        for path in drop_ins:
            write_atomic(path, f"[Network]\nKeepConfiguration={'yes' if rough else 'static'}\n")
        if rough:
            run(["systemctl", "reset-failed", UNIT])  # Clears the count of recent starts.
        must(["systemctl", "restart", UNIT] if rough else ["networkctl", "reload"])
    finally:
        remove(*drop_ins)
        for path in drop_ins:
            with contextlib.suppress(OSError):
                os.rmdir(os.path.dirname(path))


def _files_in_use(host: Host, but: Collection[str]) -> List[str]:
    indices = [
        host.value(f"/sys/class/net/{name}/ifindex") for name in host.listdir("/sys/class/net") if name not in but
    ]
    states = (variables(host.read(f"/run/systemd/netif/links/{index}") or "") for index in indices if index)
    return sorted({state["NETWORK_FILE"] for state in states if state.get("NETWORK_FILE")})


def _is_rough() -> bool:
    version = re.search(r"[0-9]+", run(["networkctl", "--version"]).out)
    return not version or int(version[0]) < GENTLE_SINCE


def _any_renewed(host: Host, paths: List[str]) -> bool:
    """Since networkd last said that it applies the file. Where its log does not go back so far, since it started."""
    since = systemctl("show", "--property=ExecMainStartTimestampMonotonic", UNIT).partition("=")[2]
    started = time.time() - time.monotonic() + int(since) / 1e6
    log = run(["journalctl", "--boot", "--unit", UNIT, "--output", "short-unix", "--lines", "2000"]).out
    applied = {path: float(when) for when, path in re.findall(r"(?m)^([0-9.]+) .*onfiguring with (\S+)\.$", log)}
    for path in paths:
        pattern = f"/systemd/network/{os.path.basename(path)}.d/*.conf"
        drop_ins = host.glob("/etc" + pattern) + host.glob("/run" + pattern)
        loaded = max(started, applied.get(path, 0))
        if any(not status or status.st_mtime > loaded for status in map(host.stat, [path, *drop_ins])):
            return True
    return host.exists(SPARED)
