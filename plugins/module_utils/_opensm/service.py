# SPDX-License-Identifier: GPL-3.0-or-later
"""Start, reload, restart and stop subnet managers, and believe only the fabric about the outcome."""

import os
import re
import signal
import time
from typing import Any, Callable, List, Optional, Set

from .._subnet import managers, ports
from .._subnet.ports import NamedPort
from .._system import units
from .._system.errors import Failure
from .._system.host import Host
from .._system.transaction import transaction
from .._system.units import is_active, systemctl, systemd_runs
from . import configuration, installation
from .types import Peers, Spec

# A link trains within this many seconds of the driver's start.
LINK_TIMEOUT = 60
# A little more than opensm's default sweep interval.
SWEEP = 12
_FAILED_OPEN = re.compile(r"PARSE ERROR.*|.*retrying with default config")
_ENGINE = re.compile(r"(\S+) tables configured on all switches")
_ROUGH = "Errors during initialization"


class Log:
    """What opensm has written since this object was made."""

    def __init__(self, host: Host, path: Optional[str]) -> None:
        self.host, self.path = host, path
        self.before = host.stat(path) if path else None

    def news(self) -> str:
        now = self.host.stat(self.path) if self.path else None
        if not self.path or not now:
            return ""
        same = self.before is not None and now.st_ino == self.before.st_ino and now.st_size >= self.before.st_size
        with open(self.path, "rb") as stream:
            stream.seek(self.before.st_size if same and self.before else 0)
            return stream.read().decode("utf-8", "replace")


class Instance:
    """The manager of one port."""

    def __init__(self, host: Host, spec: Spec, timeout: float) -> None:
        self.host, self.spec, self.timeout = host, spec, timeout
        self.unit = spec["unit"]
        self.warnings: List[str] = []

    def port(self) -> NamedPort:
        for port in ports.read(self.host, self.spec["device"]):
            if port["guid"] == self.spec["guid"]:
                return port
        raise Failure(f"Port {self.spec['guid']} has gone from {self.spec['device']}. Run again.")

    def is_master(self) -> bool:
        port = self.port()
        return bool(port["is_sm"] and port["lid"] and port["lid"] == port["sm_lid"])

    def _runs(self) -> bool:
        return is_active(self.unit)

    def carry_out(self) -> None:
        action = self.spec["action"]
        if action == "start" and self._runs():
            action = "wait"  # Another run has started it.
        peers = self.spec.get("look_first")
        if action == "start" and peers:
            self._look_first(peers)
        log = Log(self.host, self.spec["log"])
        with transaction(lambda: self._roll_back() if action in ("reload", "restart") else ""):
            if action != "wait":
                systemctl("reload-or-restart" if action == "reload" else "restart", self.unit)
            self._settle(log, swept=action == "wait" or not self.spec["log"])
        configuration.done(self.unit, self.spec["guid"])

    def _roll_back(self) -> str:
        if not configuration.JOURNAL.roll_back():
            return ""
        systemctl("daemon-reload")
        systemctl("restart", self.unit)
        return "It runs with its previous files again."

    def _look_first(self, ours: Peers) -> None:
        """Give a manager that is already on the fabric one sweep to reach this port. Start nothing beside it."""
        if not self._wait_for(lambda port: port["physical_state"] == "LinkUp", min(self.timeout, LINK_TIMEOUT)):
            what = f"has no link ({self.port()['physical_state']}). Check the cable, or set opensm_ports"
        else:
            stranger = self._stranger(ours) if self._wait_for(lambda port: port["sm_lid"], SWEEP) else None
            if stranger is None:
                return
            what = (
                "was not started: the subnet has a manager that the inventory does not know, "
                f"{managers.describe(stranger)}. Take the host out of ib_subnet_managers, or set opensm_other_manager"
            )
        if not installation.processes(self.host):
            # Nor must it start at the next boot. The next run enables it again.
            systemctl("disable", ours["service"])
        raise Failure(f"The subnet manager on {self.spec['guid']} {what}.")

    def _wait_for(self, holds: Callable[[NamedPort], Any], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not holds(self.port()):
            if time.monotonic() >= deadline:
                return False
            time.sleep(ports.POLL)
        return True

    def _stranger(self, ours: Peers) -> Optional[managers.Manager]:
        port = self.port()
        for one in managers.managers(port["device"], port["number"]) or []:
            if one["state"] == "master" and one["guid"] not in ours["known"]:
                description = managers.description(port["device"], port["number"], one["lid"])
                if not any(managers.is_named_after(description, name) for name in ours["names"]):
                    return {**one, "description": description}
        return None

    def _settle(self, log: Log, swept: bool) -> None:
        start = time.monotonic()
        while True:
            port, news, waited = self.port(), log.news(), time.monotonic() - start
            opened = _FAILED_OPEN.search(news)
            if opened:
                raise self._failure(f"rejected its partitions ({opened.group().strip()})", news)
            if not self._runs():
                raise self._failure("has stopped", news)
            role = self._role(port) if port["state"] == "ACTIVE" else None
            rough = _ROUGH in news and _ENGINE.search(news)
            if role == "standby" or (role == "master" and (swept or rough or "SUBNET UP" in news)):
                self._judge_sweep(news)
                return
            if port["physical_state"] != "LinkUp" and waited >= min(self.timeout, LINK_TIMEOUT):
                state = port["physical_state"]
                raise self._failure(f"has no link ({state}). Check the cable, or set opensm_ports", "")
            if waited >= self.timeout:
                what = f"did not bring the subnet up in {self.timeout:.0f} s (opensm_timeout)"
                raise self._failure(f"{what}; the port is {port['state']}", news)
            time.sleep(ports.POLL)

    def _role(self, port: NamedPort) -> Optional[str]:
        """None while it discovers, and while it is a standby that the master has yet to hand over to."""
        listed = managers.managers(port["device"], port["number"]) or []
        own = managers.manager_at(port["device"], port["number"], port["lid"] or 0) or next(
            (one for one in listed if one["guid"] == port["guid"]), None
        )
        if own is None or own["state"] != "standby":
            return "master" if own and own["state"] == "master" else None
        masters = [one for one in listed if one["state"] == "master" and one["guid"] != own["guid"]]
        return "standby" if masters and masters[0]["priority"] >= own["priority"] else None

    def _judge_sweep(self, news: str) -> None:
        used = _ENGINE.findall(news)
        if used and self.spec["engine"] and used[-1] != self.spec["engine"]:
            self.warnings.append(
                f"The routing engine {self.spec['engine']} does not fit this fabric, and opensm uses {used[-1]}. "
                f"{self.spec['log']} says why."
            )
        if _ROUGH in news and "SUBNET UP" not in news:
            self.warnings.append(f"opensm could not configure every port. See {self.spec['log']}.")

    def _failure(self, what: str, news: str) -> Failure:
        errors = [line.partition("-> ")[2] for line in news.splitlines() if " 0x01 -> " in line]
        # Some of opensm's errors quote a key.
        shown = [line for line in dict.fromkeys(errors) if not re.search(r"(?i)\b(s?m|sa)_?key", line)][-3:]
        return Failure(
            f"The subnet manager on {self.spec['guid']} {what}. See `journalctl -u {self.unit}` and "
            f"/var/log/opensm.{self.spec['guid']}.log.{''.join(' ' + line.rstrip('. ') + '.' for line in shown)}"
        )


def packaged_service_runs(host: Host, service: str) -> bool:
    """Whether the service still holds processes of the package's own launcher. The role's unit holds none."""
    if any(process["unit"] == service for process in installation.processes(host)):
        return True
    return "SubState=running" in systemctl("show", "--property=SubState", service)


def cancel_restarts(host: Host, removed: List[str]) -> None:
    """A manager that cannot open its port has no process for the plan to see, and would start after its unit went."""
    if not systemd_runs(host):
        return
    names = [name for name in map(os.path.basename, removed) if name.startswith("opensm@")]
    for name, unit in units.show(host, names, systemd=True).items():
        if unit["active"] == "activating":
            systemctl("stop", name)


def reload_in_place(host: Host, spec: Spec) -> None:
    """Its unit may have no reload, or may hold several managers. The hosts' key tables show the outcome."""
    for process in installation.processes(host):
        if process["id"] == spec["process"]:
            os.kill(process["pid"], signal.SIGHUP)
    configuration.done(spec["unit"], spec["guid"])


def require_standbys(host: Host, instances: List[Instance]) -> None:
    """The plan counted on a manager that this run starts, and could not know that one's subnet."""
    own = {port["id"] for port in ports.read(host)}
    for one in instances:
        if one.spec.get("needs_standby") and one.is_master() and not _has_successor(one.port(), own, 2 * SWEEP):
            raise Failure(
                f"The subnet manager on {one.spec['guid']} was left running: no standby on its subnet could take over "
                "during a restart. Add one, or set opensm_allow_restart: true."
            )


def _has_successor(port: NamedPort, own: Set[str], patience: float) -> bool:
    """The master lists a new standby only after its next sweep, and may still list a dead one."""
    deadline = time.monotonic() + patience
    while True:
        for one in managers.managers(port["device"], port["number"]) or ():
            if one["guid"] not in own and managers.manager_at(port["device"], port["number"], one["lid"]):
                return True
        if time.monotonic() >= deadline:
            return False
        time.sleep(ports.POLL)


def retire(host: Host, specs: List[Spec], timeout: float, last_may_stop: bool) -> None:
    """Stop the managers of a host that has left the group, and wait for another to take over."""
    own = {port["id"] for port in ports.read(host)}
    succeeded = []
    for spec in specs:
        port = Instance(host, spec, timeout).port()
        if port["physical_state"] != "LinkUp":
            continue
        if _has_successor(port, own, 0 if last_may_stop else min(timeout, SWEEP)):
            succeeded.append(port)
        elif not last_may_stop:
            raise Failure(
                f"The subnet manager on {port['guid']} is the last on its subnet, and was left running. Add another "
                "host to ib_subnet_managers, or start the switch's, and run again. For UFM, run site.yml with this "
                f"host and one where it can start UFM, or first run `systemctl stop {spec['unit']}`."
            )
    for spec in specs:
        systemctl("stop", spec["unit"])
    deadline = time.monotonic() + timeout
    for port in succeeded:
        while not managers.master(port["device"], port["number"]).alive:
            if time.monotonic() >= deadline:
                raise Failure(f"No standby took over from {port['guid']} in {timeout:.0f} s. Look at its log.")
            time.sleep(ports.POLL)
