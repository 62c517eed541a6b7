# SPDX-License-Identifier: GPL-3.0-or-later
"""What the fleet rules look at: the hosts of a run, and the subnets as one host on each saw them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, cast

from ...module_utils._facts import functions
from ...module_utils._findings.finding import Finding
from . import model
from .model import Fabric, Link

if TYPE_CHECKING:
    from ...module_utils._fabric.survey import Errors
    from ...module_utils._facts.types import Device, Facts, Interface
    from ...module_utils._facts.types import Port as PortFacts
    from ...module_utils._subnet.managers import Manager
    from ...module_utils._system.release import System
    from ...module_utils._ufm_api.resources import Alarm
    from .._versions.rows import Row
    from .cabling.plan import Plan
    from .cabling.wiring import Wiring
    from .files import Saved
    from .traffic import Test
    from .versions import VersionRow

OK, FAILED, REFUSED, UNREACHABLE, LISTED = "ok", "failed", "refused", "unreachable", "listed"


@dataclass
class Member:
    """One host of the run. A LISTED one is only a name in the inventory, as when a saved file is read."""

    name: str
    status: str = OK
    reasons: list[str] = field(default_factory=list)
    facts: Facts | None = None
    system: System = field(default_factory=lambda: cast("System", {}))
    declared_stack: str | None = None
    management_address: str | None = None
    findings: list[Finding] = field(default_factory=list)
    reboot: list[str] = field(default_factory=list)
    notices: list[tuple[str, str]] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)
    live: bool = True
    # The ports on which opensm is meant to run, if known, and whether it is meant to leave another manager in charge.
    manager_ports: list[str] | None = None
    defers: bool = False
    # Whether opensm_ports picks some of its ports. Without facts, nobody knows which.
    picks_ports: bool = False
    compatibility: list[Row] = field(default_factory=list)

    def drop_out(self, status: str, reason: str) -> None:
        """What was planned before that no longer describes the host."""
        self.status, self.reasons, self.live = status, [reason], False
        self.findings, self.pending, self.notices = [], [], []

    def devices(self) -> list[Device]:
        return self.facts["devices"] if self.facts else []

    def ports(self) -> list[Port]:
        return [Port(self.name, *pair) for pair in functions.having(self.devices(), *functions.DATA)]

    def rails(self) -> list[Port]:
        """One port for each cable."""
        return [Port(self.name, *pair) for pair in functions.cables(self.devices())]

    def cabled(self) -> list[Port]:
        return [port for port in self.rails() if port.port["physical_state"] == "LinkUp" and port.guid]

    def can_survey(self, port: Port) -> bool:
        return functions.smi(self.devices(), port.device, port.port) is not None

    def interfaces(self) -> list[Interface]:
        return self.facts["interfaces"] if self.facts else []

    def stack(self) -> str | None:
        """The stack in memory, or failing that the one on disk."""
        stack = self.facts.get("stack") if self.facts else None
        for side in (stack.get("loaded"), stack.get("installed")) if stack else ():
            if side and side["kind"]:
                return " ".join(filter(None, [side["kind"], side["version"] if side["kind"] != "inbox" else None]))
        return None

    def has(self, *ids: str) -> bool:
        return any(finding["id"] in ids for finding in self.findings)


class Port(NamedTuple):
    host: str
    device: Device
    port: PortFacts

    @property
    def name(self) -> str:
        return f"{self.device['name']}/{self.port['number']}"

    @property
    def function(self) -> str:
        return functions.function_of(self.device, self.port)

    @property
    def guid(self) -> str:
        return str(self.port["guid"] or "")


@dataclass
class Subnet:
    """`managers` and `errors` are None where nobody asked, or nothing answered."""

    name: str
    fabric: Fabric
    surveyor: str | None = None
    managers: list[Manager] | None = None
    errors: Errors | None = None
    problems: dict[str, str] = field(default_factory=dict)
    # By node GUID and port number, for the ports that were asked.
    abilities: dict[tuple[str, int], model.Ability] = field(default_factory=dict)
    alarms: list[Alarm] = field(default_factory=list)

    @cached_property
    def ports(self) -> dict[str, tuple[model.Node, model.NodePort]]:
        return model.port_guids(self.fabric)

    @cached_property
    def cables(self) -> dict[tuple[str, int], Link]:
        """By node GUID and port number, and for adapters by port GUID too: the tools use either."""
        found = {
            (link[side]["guid"], link[side]["port"]): link for link in self.fabric["links"] for side in model.SIDES
        }
        for guid, (node, port) in self.ports.items():
            if (node["guid"], port["number"]) in found:
                found.setdefault((guid, port["number"]), found[node["guid"], port["number"]])
        return found


@dataclass
class Fleet:
    members: dict[str, Member] = field(default_factory=dict)
    # Everyone in ib_subnet_managers and ib_ufm, in this run or not.
    intended_managers: list[str] = field(default_factory=list)
    subnets: list[Subnet] = field(default_factory=list)
    # Host, port and why its survey failed.
    unsurveyed: list[tuple[str, str, str]] = field(default_factory=list)
    survey_wanted: bool = True
    # Why UFM gave no survey, if it was asked.
    ufm_failure: str | None = None
    snapshot: Saved | None = None
    # The files of ib_fabric_file, in a run that surveys for itself.
    captures: list[Subnet] = field(default_factory=list)
    # One record for each test between two ports; see traffic.py. None if no test was asked for.
    traffic: list[Test] | None = None
    # The intended managers that are not in this run, with what the inventory says of each.
    absent_managers: dict[str, Member] = field(default_factory=dict)
    # The files of ib_fabric_plan, and ib_fabric_pattern.
    plan_files: list[str] = field(default_factory=list)
    pattern_wanted: bool = False

    @cached_property
    def wiring(self) -> Wiring:
        """Imported late, like `plan`: Ansible compiles each imported file anew on every run of site.yml."""
        from .cabling.wiring import Wiring

        return Wiring(self)

    @cached_property
    def plan(self) -> Plan | None:
        if not self.plan_files:
            return None
        from .cabling import plan, plan_file

        return plan.Plan(plan_file.read(self.plan_files), self.wiring)

    @cached_property
    def versions(self) -> list[VersionRow]:
        from .versions import table

        return table(self)

    @cached_property
    def machines(self) -> dict[str, list[Member]]:
        """The observed hosts, with several names for one running machine together."""
        found: dict[str, list[Member]] = {}
        for member in self.members.values():
            if member.facts:
                guids = ",".join(port.guid for port in member.ports())
                boot = member.system.get("boot_id")
                found.setdefault(f"{boot} {guids}" if boot and guids else member.name, []).append(member)
        return found

    @cached_property
    def observed(self) -> list[Member]:
        return [names[0] for names in self.machines.values()]

    @cached_property
    def ports(self) -> dict[str, Port]:
        return {port.guid: port for member in self.observed for port in member.ports() if port.guid}

    @cached_property
    def short_names(self) -> dict[str, str]:
        """Inventory names by what a node description would call them. Hosts that share a short name go by the long."""
        names = {*self.intended_managers, *self.members}
        found = {short_name(name): name for name in names if short_name(name) not in self._shared_names}
        found |= {name.lower(): name for name in names}
        for member in self.observed:
            if member.system.get("hostname") and short_name(member.system["hostname"]) not in self._shared_names:
                found.setdefault(short_name(member.system["hostname"]), member.name)
        return found

    @cached_property
    def _shared_names(self) -> set[str]:
        counts = Counter(map(short_name, {*self.intended_managers, *self.members}))
        return {name for name, count in counts.items() if count > 1}

    @cached_property
    def _shared_descriptions(self) -> set[str]:
        """The short names that adapters have with several domains."""
        nodes = (node for subnet in self.subnets for node in subnet.fabric["adapters"] if node["host"])
        names = {node["description"].partition(" ")[0].lower() for node in nodes}
        counts = Counter(short_name(name) for name in names if "." in name)
        return {name for name, count in counts.items() if count > 1}

    def named_in(self, node: model.Node) -> str | None:
        """The host of the inventory that an adapter's description names."""
        spelt = (node["description"].partition(" ")[0], node["host"] or "")
        return (
            next(filter(None, (self.short_names.get(name.lower()) for name in spelt)), None) if node["host"] else None
        )

    @cached_property
    def owners(self) -> dict[str, str]:
        """The host of each adapter, by node GUID: the one that reported its port, else the one it is named after."""
        found = {}
        for subnet in self.subnets:
            for node in subnet.fabric["adapters"]:
                seen = next((self.ports[port["guid"]] for port in node["ports"] if port["guid"] in self.ports), None)
                if seen:
                    found[node["guid"]] = seen.host
                elif node["host"]:
                    found[node["guid"]] = self.named_in(node) or node["host"]
        return found

    @cached_property
    def fabric(self) -> Fabric | None:
        """All subnets. An adapter goes by the host that reported it: its description may be a factory's, or stale."""
        if not self.subnets:
            return None
        whole = model.merge(subnet.fabric for subnet in self.subnets)
        return {**whole, "adapters": [self._named(node) for node in whole["adapters"]]}

    def _named(self, node: model.Node) -> model.Node:
        seen = next((self.ports[port["guid"]] for port in node["ports"] if port["guid"] in self.ports), None)
        if seen is None:
            shared = (node["host"] or "").lower() in self._shared_descriptions
            return {**node, "host": node["description"].partition(" ")[0]} if shared else node
        name = self.members[seen.host].system.get("hostname") or seen.host
        known = (
            node["host"] if name.replace(".", "").isdigit() or name.startswith("localhost") else name.partition(".")[0]
        )
        known = seen.host if short_name(seen.host) in self._shared_names else known
        return {**node, "host": known, "device": seen.device["name"]}

    @cached_property
    def place(self) -> dict[str, int]:
        """The subnet of each surveyed port GUID, as an index."""
        return {guid: index for index, subnet in enumerate(self.subnets) for guid in subnet.ports}

    @cached_property
    def blind_spots(self) -> list[tuple[str, str, str]]:
        """The failed surveys that no other host made up for."""
        return [
            (host, port, why)
            for host, port, why in self.unsurveyed
            if not any(each.name == port and each.guid in self.place for each in self.members[host].cabled())
        ]

    @cached_property
    def unseen(self) -> list[Port]:
        """The cabled ports that are on no surveyed subnet. A discovery does not list virtual functions."""
        return [
            port
            for member in self.observed
            for port in (member.cabled() if member.live else ())
            if port.guid not in self.place and port.function == functions.FABRIC
        ]

    @property
    def read_in_full(self) -> bool:
        """False if the hosts show that there are cables beyond those of `fabric`."""
        return bool(self.subnets) and not self.blind_spots and not self.unseen

    def manager(self, name: str) -> Member:
        """One of `intended_managers`."""
        return self.members.get(name) or self.absent_managers.get(name) or Member(name, LISTED)

    def hosts_on(self, link: Link) -> list[str]:
        return [self.owners[link[side]["guid"]] for side in model.SIDES if link[side]["guid"] in self.owners]


def short_name(name: str) -> str:
    return name if name.replace(".", "").isdigit() else name.partition(".")[0].lower()
