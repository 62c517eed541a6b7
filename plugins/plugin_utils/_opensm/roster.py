# SPDX-License-Identifier: GPL-3.0-or-later
"""Which ports belong to which host, also for hosts that this run cannot see.

The subnet managers remember what earlier runs saw. That keeps a host in its partitions while it is unreachable,
outside --limit, or in another slice of the inventory.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from ...module_utils._subnet.managers import is_named_after
from ...module_utils._subnet.ports import of_facts
from .types import Cluster

if TYPE_CHECKING:
    from ...module_utils._facts.observation import Observation
    from ...module_utils._opensm.probe import Probe
    from ...module_utils._opensm.types import (
        Memory,
        State,
    )
    from ...module_utils._subnet.managers import Manager
    from ...module_utils._system.release import System

NO_MEMORY: Memory = {"hosts": {}, "managers": [], "partitions": {}}


class Roster:
    def __init__(self, cluster: Cluster, forget: list[str]) -> None:
        self.cluster = cluster
        self.inventory = set(cluster.hosts).union(*cluster.inventory.values())
        self.observed: dict[str, list[str]] = {}
        self.probes: dict[str, Probe] = {}
        self._systems: dict[str, System] = {}
        self.speeds: set[str] = set()
        for host in cluster.hosts:
            observation = cluster.observation(host)
            if observation:
                self._note(host, observation)
        self._owners = {guid: host for host, guids in self.observed.items() for guid in guids}
        stored = [(host, probe["state"]) for host, probe in self.probes.items() if probe["state"]]
        self.states: dict[str, State] = dict(sorted(stored, key=lambda pair: pair[1]["written"]))
        states = list(self.states.values())
        self.memory = states[-1] if states else NO_MEMORY
        self.remembered = {host: guids for state in states for host, guids in state["hosts"].items()}
        self._forget = set(forget)

    def _note(self, host: str, observation: Observation) -> None:
        ports = of_facts(observation["facts"].get("devices") or [])
        self.observed[host] = [port["id"] for port in ports]
        self.speeds.update(port["speed"] for port in ports if port["physical_state"] == "LinkUp" and port["speed"])
        if observation["probes"].get("opensm"):
            self.probes[host] = cast("Probe", observation["probes"]["opensm"])
            self._systems[host] = observation["system"]

    def guids(self, host: str) -> list[str]:
        """Empty if nobody knows. A remembered port counts until it is replaced, or turns up in another host."""
        seen = self.observed.get(host, [])
        old = [guid for guid in self.remembered.get(host, ()) if self._owners.get(guid, host) == host]
        declared = self.cluster.settings(host)["opensm"]["guids"] if host in self.inventory else []
        return sorted({*seen, *declared, *(old if len(seen) < len(old) else ())})

    def system(self, host: str) -> System:
        return self._systems[host]

    def heard_of(self, hosts: list[str]) -> dict[str, Manager]:
        """The managers that the fabric shows on those of the hosts that the run has not reached."""
        listed = [one for p in self.probes.values() for seen in p.get("managers", {}).values() for one in seen or ()]
        return {
            host: one
            for host in hosts
            if host not in self.observed
            for one in sorted(listed, key=lambda one: one["state"] == "master")
            if one["state"] != "inactive"
            and (one["guid"] in self.guids(host) or is_named_after(one.get("description"), host))
        }

    def is_elsewhere(self, host: str) -> bool:
        """Whether a remembered host is missing from the inventory. It may be gone, or in another slice."""
        return host not in self.inventory and host not in self._forget and bool(self.guids(host))
