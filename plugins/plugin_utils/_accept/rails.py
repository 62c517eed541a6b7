# SPDX-License-Identifier: GPL-3.0-or-later
"""The ports that are to be loaded, and where each is in the fabric."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from ...module_utils._facts import functions
from ...module_utils._facts.types import Device
from ...module_utils._findings.rules.adapter_pcie import DATA_SHARE, LANE_GBPS
from .._fabric import model, traffic
from .._fabric.fleet import OK, Fleet, Member
from .._hostlist import natural
from .memory import Gpus, gpus_of

# What is left of a PCIe link's rate after the packets' headers.
PCIE_PAYLOAD = 0.9


@dataclass(frozen=True, eq=False)
class Rail:
    """One port of one host, the `nth` of that host on its `subnet`. It can carry `capacity` Gb/s of its `rate`.

    Without a survey there is no `leaf` and no `cable`.
    """

    host: str
    name: str
    subnet: Hashable
    nth: int
    rate: float
    capacity: float
    end: traffic.End
    leaf: str | None = None
    cable: model.Link | None = None
    lid: int | None = None
    counts_errors: bool = False

    @property
    def far_end(self) -> model.End | None:
        """Of its cable, at the leaf."""
        ends = [self.cable[side] for side in model.SIDES] if self.cable else []
        return next((end for end in ends if end["guid"] == self.leaf), None)

    def __str__(self) -> str:
        return f"{self.host} {self.name}"


@dataclass
class Layout:
    """`uplinks` is each switch's Gb/s to other switches. `unusable` says by host and port why one has no rail."""

    rails: list[Rail] = field(default_factory=list)
    uplinks: dict[str, float] = field(default_factory=dict)
    unusable: dict[tuple[str, str], str] = field(default_factory=dict)
    gpus: dict[str, Gpus] = field(default_factory=dict)


def layout(fleet: Fleet, devices: list[str]) -> Layout:
    found = Layout(uplinks=_uplinks(fleet))
    members = sorted(
        (each for each in fleet.observed if each.status == OK and each.live), key=lambda each: natural(each.name)
    )
    ports = {member.name: _ports(member, devices) for member in members}
    usual = _usually_active(ports)
    for member in members:
        own, names = ports[member.name], _names(ports[member.name])
        for name in set(devices) - {device["name"] for device, _port in own}:
            found.unusable[member.name, name] = "ib_accept_devices names it, and the host does not have it"
        for device, port in own:
            name = functions.place(device, port)
            if port["state"] != "ACTIVE" and (devices or port["physical_state"] == "LinkUp" or (names, name) in usual):
                found.unusable[member.name, name] = f"it is {port['state']}"
        active = [pair for pair in own if pair[1]["state"] == "ACTIVE"]
        found.rails += _rails(fleet, member, active)
        if gpus := gpus_of(member, [device["name"] for device, _port in active]):
            found.gpus[member.name] = gpus
    return found


def _ports(member: Member, devices: list[str]) -> list[functions.Pair]:
    """A Socket Direct card fills its link only from both slots."""
    if devices:
        return functions.pairs(each for each in member.devices() if each["name"] in devices)
    return functions.cables(member.devices()) + functions.having(member.devices(), functions.SOCKET_DIRECT)


def _names(ports: list[functions.Pair]) -> frozenset[str]:
    return frozenset(functions.place(*pair) for pair in ports)


def _usually_active(ports: dict[str, list[functions.Pair]]) -> set[tuple[frozenset[str], str]]:
    """A port that is down is unused, unless half of the hosts with the same ports use theirs."""
    votes: Counter[tuple[frozenset[str], str]] = Counter()
    for own in ports.values():
        names = _names(own)
        for device, port in own:
            votes[names, functions.place(device, port)] += 1 if port["state"] == "ACTIVE" else -1
    return {key for key, balance in votes.items() if balance >= 0}


def _uplinks(fleet: Fleet) -> dict[str, float]:
    found: dict[str, float] = defaultdict(float)
    for link in (link for subnet in fleet.subnets for link in subnet.fabric["links"]):
        if link["a"]["type"] == link["b"]["type"] == model.SWITCH:
            for side in model.SIDES:
                found[link[side]["guid"]] += link["rate_gbps"] or 0
    return dict(found)


def _rails(fleet: Fleet, member: Member, active: list[functions.Pair]) -> Iterator[Rail]:
    seen: Counter[Hashable] = Counter()
    slots = Counter(_slot(device) for device, _port in active)
    cabled = {functions.place(*pair): pair[1] for pair in functions.pairs(member.devices())}
    for (device, port), subnet, end in traffic.verbs_ends(fleet, member, active):
        physical = cabled.get(port.get("fabric_port") or "", port)
        index = fleet.place.get(physical["guid"] or "")
        cable = None if index is None else fleet.subnets[index].cables.get((physical["guid"] or "", physical["number"]))
        place = subnet if index is None else index
        seen[place] += 1
        rate = end["rate_gbps"] or port["rate_gbps"] or 0
        sharing = slots[_slot(device)] if _slot(device) else 1
        capacity = rate * DATA_SHARE.get(port.get("speed") or "", 1) if end["rate_gbps"] else rate
        yield Rail(
            host=member.name,
            name=end["name"],
            # Only a survey proves that two rails are on one subnet.
            subnet=(place, seen[place]) if index is None else index,
            nth=seen[place],
            rate=rate,
            capacity=min(capacity, _slot_gbps(member, device) / sharing or capacity) if sharing > 1 else capacity,
            end=end,
            leaf=next((cable[s]["guid"] for s in model.SIDES if cable and cable[s]["type"] == model.SWITCH), None),
            cable=cable,
            lid=physical["lid"],
            counts_errors=functions.function_of(device, port) == functions.FABRIC,
        )


def _slot(device: Device) -> str:
    return (device.get("pci") or "").rpartition(".")[0]


def _slot_gbps(member: Member, device: Device) -> float:
    """What the card's PCIe interface is built for, which its ports share. A link that trained lower is no excuse."""
    for adapter in (member.facts.get("adapters") or ()) if member.facts else ():
        if adapter["address"] == device["pci"] and adapter["hops"]:
            own = adapter["hops"][-1]
            return LANE_GBPS.get(own["max_speed_gts"] or 0, 0) * (own["max_width"] or 0) * PCIE_PAYLOAD
    return 0
