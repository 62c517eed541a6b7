# SPDX-License-Identifier: GPL-3.0-or-later
"""The odd host out. Only like is compared with like, so a mixed cluster is no fault."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from ....module_utils._findings.finding import FABRIC, WARNING, Found, Kind
from ..fleet import Fleet, Member
from ..networks import addresses

ODD_FIRMWARE = Kind(
    "odd-firmware",
    FABRIC,
    WARNING,
    "An adapter differs from the majority of those with its board id.",
    "Most adapters with this board id run another firmware.",
    "Bring them to one version with the maker's tool, such as mlxfwmanager or mstflint.",
)
ODD_STACK = Kind(
    "odd-stack",
    FABRIC,
    WARNING,
    "A host differs from the majority of those with its distribution and its ofed_stack.",
    "Most hosts with this system and this ofed_stack run another driver stack.",
    "Run upgrade.yml on these hosts, or give them their own ofed_stack if the difference is meant.",
)
ODD_MTU = Kind(
    "odd-mtu",
    FABRIC,
    WARNING,
    "An interface with a carrier differs from the most common MTU of its IP network.",
    "Hosts of one network disagree on the MTU, so large packets between them can be lost.",
    "Set the same mode and mtu in ipoib_interfaces for all of them, and run site.yml.",
)
ODD_RATE = Kind(
    "odd-rate",
    FABRIC,
    WARNING,
    "A port is slower than the majority of those with its name and board id.",
    "Most ports like this one run faster, and a parallel job runs at the pace of its slowest link.",
    "Reseat or replace the cable, and check the switch port's speed.",
)
ODD_WIRING = Kind(
    "odd-gpu-wiring",
    FABRIC,
    WARNING,
    "A GPU has other nearest adapters than on the majority of hosts with the same GPUs.",
    "A card is missing or in another slot, so this GPU's traffic takes another rail or a longer way.",
    "Compare `nvidia-smi topo -m` with that of a peer, and move or reseat the card.",
)


class _Sample(NamedTuple):
    host: str
    subject: str
    value: Any


_Groups = dict[Hashable, list[_Sample]]


def check(fleet: Fleet) -> Iterator[Found]:
    firmware: _Groups = defaultdict(list)
    stacks: _Groups = defaultdict(list)
    mtus: _Groups = defaultdict(list)
    rates: _Groups = defaultdict(list)
    wiring: _Groups = defaultdict(list)
    for member in fleet.observed:
        _add_wiring(member, wiring)
        system = (member.system.get("distribution"), member.system.get("major"), member.declared_stack)
        stacks[system].append(_Sample(member.name, "", member.stack()))
        for interface, _address, network in addresses(member):
            # Until it has joined the broadcast group, an interface shows the port's MTU and not the partition's.
            if interface["carrier"] is not False:
                mtus[network].append(_Sample(member.name, interface["name"], interface["mtu"]))
        for device in {port.device["name"]: port.device for port in member.rails()}.values():
            if device["board_id"]:
                firmware[device["board_id"]].append(_Sample(member.name, device["name"], device["firmware"]))
        for port in member.cabled():
            rates[port.device["board_id"], port.name].append(_Sample(member.name, port.name, port.port["rate_gbps"]))
    for kind, groups, unit in (
        (ODD_FIRMWARE, firmware, ""),
        (ODD_STACK, stacks, ""),
        (ODD_MTU, mtus, " bytes"),
        (ODD_WIRING, wiring, ""),
    ):
        for sample, usual, share in _minority(groups, on_a_tie=kind is ODD_MTU):
            yield kind.found(sample.subject, f"{sample.value}{unit}, where {share} have {usual}", [sample.host])
    for sample, usual, share in _minority(rates, on_a_tie=False):
        if sample.value < usual and not fleet.members[sample.host].has("link-slow"):
            yield ODD_RATE.found(sample.subject, f"{sample.value:g} Gb/s, where {share} have {usual:g}", [sample.host])


def _add_wiring(member: Member, wiring: _Groups) -> None:
    """By its place among the host's GPUs, as addresses shift. Stacks name devices differently, and are kept apart."""
    gpus = (member.facts.get("gpus") if member.facts else None) or []
    model = (tuple(gpu.get("device_id") for gpu in gpus), (member.stack() or "").partition(" ")[0]) if gpus else ()
    for number, gpu in enumerate(gpus):
        if gpu.get("nearest"):
            value = " at ".join(filter(None, [", ".join(gpu["nearest"]), gpu["distance"]]))
            wiring[model, number].append(_Sample(member.name, f"GPU {gpu['address']}", value))


def _minority(groups: _Groups, on_a_tie: bool) -> Iterator[tuple[_Sample, Any, str]]:
    for group in groups.values():
        samples = [sample for sample in dict.fromkeys(group) if sample.value is not None]
        tally = Counter(sample.value for sample in samples)
        if len(tally) > 1:
            number, usual = max((number, value) for value, number in tally.items())
            if on_a_tie or number * 2 > len(samples):
                yield from ((each, usual, f"{number} of {len(samples)}") for each in samples if each.value != usual)
