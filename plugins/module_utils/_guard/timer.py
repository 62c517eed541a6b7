# SPDX-License-Identifier: GPL-3.0-or-later
"""Arm and disarm the timer that undoes a change which cut a host off. watch.py is what the timer runs."""

import inspect
import ipaddress
import os
import re
import sys
import time
from typing import Dict, List, Optional, Sequence

from .._facts.management import ssh_session
from .._system.commands import run, which
from .._system.errors import Failure
from .._system.files import remove, write_atomic
from .._system.host import Host
from .._system.lock import host_lock
from .._system.state import Stored
from .._system.units import is_active, systemctl
from .._typing import NotRequired, TypedDict
from . import watch

SCRIPT = watch.DIRECTORY + "/watch.py"
DEFAULT_TIMEOUT = 300
MIN_TIMEOUT = 5
# The kernel waits five seconds before it probes a neighbour whose entry is stale.
NEIGHBOUR_WAIT = 7

TIMER_UNIT = """[Unit]
Description=Test the management path after a change of the InfiniBand stack

[Timer]
OnActiveSec=1
AccuracySec=1

[Install]
WantedBy=timers.target
"""
# Not after the network, which may never come, and not a oneshot, for which the boot would wait.
SERVICE_UNIT = """[Unit]
Description=Restore the InfiniBand stack if the management path stays dead
ConditionPathExists={armed}

[Service]
Type=simple
ExecStart="{python}" -I {script}
"""


class Path(TypedDict):
    address: str
    peers: List[str]


class Armed(TypedDict):
    restore: List[str]
    reboot: bool
    timeout: int
    paths: List[Path]
    attempts: int
    reason: NotRequired[str]


class Decision(TypedDict):
    outcome: Optional[str]
    detail: Optional[str]
    time: Optional[str]


ARMED = Stored(watch.ARMED, Armed)
LAST = Stored(watch.LAST, Decision, Decision(outcome=None, detail=None, time=None))


def status(host: Optional[Host] = None) -> Dict[str, object]:
    """Whether the guard is armed, and the outcome, detail and time of its last decision (None if it made none)."""
    last, armed = LAST.read(host), (host or Host()).exists(watch.ARMED)
    return {"outcome": last["outcome"], "detail": last["detail"], "time": last["time"], "armed": armed}


def _plain(address: str) -> str:
    try:
        found = ipaddress.ip_address(re.sub(r"[/%].*", "", address.strip()))
    except ValueError:
        raise Failure(f"{address!r} is not an IP address. Give one such as 10.0.0.1.") from None
    return str(getattr(found, "ipv4_mapped", None) or found)


def _gateways(address: str, interface: str) -> List[str]:
    routes = run(["ip", "-6" if ":" in address else "-4", "route", "show", "dev", interface]).out
    return re.findall(r"\bvia ([0-9a-f.:]+)\s", routes)[:3]


def _answering(address: str, interface: str, peers: Sequence[str]) -> List[str]:
    deadline = time.monotonic() + NEIGHBOUR_WAIT
    while True:
        found = [peer for peer in sorted(set(peers)) if watch.answers(address, peer, interface)]
        if found or not peers or time.monotonic() > deadline:
            return found
        time.sleep(0.5)


def management_paths(address: Optional[str] = None, peers: Sequence[str] = ()) -> List[Path]:
    """The addresses by which this host is managed, each with the peers that answer it now."""
    session = ssh_session(Host())
    client, server = (session["client"], session["server"]) if session else (None, None)
    peers = [_plain(peer) for peer in peers]
    own = {_plain(each) for each in (server, address) if each}
    interfaces = {each: watch.interface_of(each) for each in own if not ipaddress.ip_address(each).is_loopback}
    if not any(interfaces.values()):
        default = re.search(r"\bdev (\S+)", run(["ip", "route", "show", "default"]).out)
        found = default and re.search(r"inet ([\d.]+)", run(["ip", "-o", "address", "show", default.group(1)]).out)
        interfaces = {found.group(1): default.group(1)} if default and found else {}
    paths: List[Path] = []
    for each, interface in sorted(interfaces.items()):
        if interface:
            caller = [_plain(client)] if client and server and _plain(server) == each else []
            asked = [peer for peer in peers or caller + _gateways(each, interface) if (":" in peer) == (":" in each)]
            # One of this host's own addresses would answer for ever.
            asked = [peer for peer in asked if not watch.interface_of(peer)]
            paths.append({"address": each, "peers": _answering(each, interface, asked)})
    if peers and not any(path["peers"] for path in paths):
        raise Failure(f"None of the peers answers now: {', '.join(peers)}. Name a host that is up.")
    return paths


def _stop_watching() -> None:
    """A restore that has begun must finish."""
    armed = ARMED.find()
    if armed and armed["attempts"] and is_active(watch.SERVICE):
        raise Failure(f"The guard is restoring the previous stack. Wait for {watch.SERVICE} to end, then run again.")
    run(["systemctl", "stop", watch.TIMER, watch.SERVICE], 120)


def plan(
    restore: Sequence[str],
    reboot: bool = False,
    timeout: int = DEFAULT_TIMEOUT,
    address: Optional[str] = None,
    peers: Sequence[str] = (),
) -> Armed:
    """What `arm` would store. It changes nothing."""
    if timeout < MIN_TIMEOUT:
        raise Failure(f"timeout is {timeout}. Give at least {MIN_TIMEOUT} seconds.")
    if not restore or not (os.path.isabs(restore[0]) and os.path.isfile(restore[0]) and os.access(restore[0], os.X_OK)):
        raise Failure(f"restore is {list(restore)!r}. It must start with the full path of a program.")
    if not os.path.isdir("/run/systemd/system"):
        raise Failure("The guard needs a running systemd. For an image or a chroot, set ib_activate: false.")
    if not which("ip"):
        raise Failure("The guard needs the ip program. Install iproute2 (iproute on the RHEL family).")
    paths = management_paths(address, peers)
    if not paths:
        raise Failure("No management path was found. Set ib_management_address to an address of this host.")
    broken = watch.fault([{**path, "peers": []} for path in paths])
    if broken:
        raise Failure(f"The management path is broken before any change: {broken}. Fix it first.")
    return {"restore": list(restore), "reboot": reboot, "timeout": timeout, "paths": paths, "attempts": 0}


def arm(
    restore: Sequence[str],
    reboot: bool = False,
    timeout: int = DEFAULT_TIMEOUT,
    address: Optional[str] = None,
    peers: Sequence[str] = (),
) -> Armed:
    """Watch from now on, and once more after the next boot. Call it under the lock that the risky step holds."""
    with host_lock():
        state = plan(restore, reboot, timeout, address, peers)
        _stop_watching()
        write_atomic(SCRIPT, inspect.getsource(watch))
        python = sys.executable.replace("%", "%%")
        write_atomic(watch.UNITS + ".service", SERVICE_UNIT.format(armed=watch.ARMED, python=python, script=SCRIPT))
        write_atomic(watch.UNITS + ".timer", TIMER_UNIT)
        write_atomic(watch.SAME_BOOT, "")
        remove(watch.LAST)
        ARMED.write(state)
        systemctl("daemon-reload")
        systemctl("enable", watch.TIMER)
        # A driver that hangs the kernel must not take the link that enables the timer with it.
        run(["sync", watch.UNITS + ".timer", os.path.dirname(watch.UNITS) + "/timers.target.wants"])
        systemctl("restart", watch.TIMER)
        return state


def is_present() -> bool:
    return any(map(os.path.exists, (watch.ARMED, SCRIPT, watch.UNITS + ".timer", watch.UNITS + ".service")))


def disarm() -> bool:
    """Remove the guard, and say whether there was one."""
    with host_lock():
        if not is_present():
            return False
        _stop_watching()
        watch.remove()
        return True
