# SPDX-License-Identifier: GPL-3.0-or-later
"""Every host is on the fabric, with those that it must talk to, and the survey saw all of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ....module_utils._facts.functions import VIRTUAL
from ....module_utils._findings.finding import ERROR, FABRIC, INFO, WARNING, Found, Kind, count
from ..._hostlist import fold
from .. import model, silence
from ..fleet import Fleet, Port
from ..networks import by_port

HOST_MISSING = Kind(
    "host-missing",
    FABRIC,
    ERROR,
    "A cabled port is on no surveyed subnet although others of its name and IP network are, "
    "or no adapter is named after a host that could not be asked.",
    "The host is off, has no driver or cable, or hangs on a switch that is cut off from the rest.",
    "Check the host and its cable, then its switch's uplinks with `iblinkinfo --down`.",
)
FABRIC_SPLIT = Kind(
    "fabric-split",
    FABRIC,
    ERROR,
    "The hosts of an IPoIB network are on different subnets. A warning if, with no addresses to tell, "
    "like-named ports of the listed managers are on different subnets with one prefix.",
    "Hosts of one IP network are on InfiniBand subnets with no cable between them.",
    "Check the uplinks of their switch, and that each rail is cabled to its own fabric.",
)
FABRIC_ISOLATED = Kind(
    "fabric-isolated",
    FABRIC,
    WARNING,
    "A discovery lists no cable.",
    "The discovery found no cable: the port that it ran on is down.",
    "Run ibnetdiscover on a port whose physical state is LinkUp: choose it with -C DEVICE -P PORT.",
)
NOT_CHECKED = Kind(
    "fabric-not-checked",
    FABRIC,
    WARNING,
    "The discovery, the managers or the counters of a subnet could not be read, no survey started on a subnet, "
    "or a part of the snapshot could not be compared. Info for a port that may not survey, such as a guest's.",
    "A part of the survey gave no answer, so faults of that kind would go unseen.",
    "Run as root, with infiniband-diags installed and ib_umad loaded on the surveying host (ib_fabric_surveyors).",
)
INCOMPLETE = Kind(
    "fabric-incomplete",
    FABRIC,
    WARNING,
    "A node did not answer the discovery, or a saved port list has a few cables that only one end lists.",
    "Only a part of the fabric is in the text, so the findings and Slurm's files cover only that part.",
    "Save the whole output of ibnetdiscover.",
)
FOREIGN = Kind(
    "fabric-foreign",
    FABRIC,
    ERROR,
    "No adapter in ib_fabric_file belongs to a host of the inventory. A warning if only names could tell, and the "
    "adapters have none.",
    "The file is a capture of another cluster, so it says nothing about these hosts.",
    "Give this cluster's file. To look at the other cluster, run report.yml with no inventory.",
)
_NAME_SURVEYORS = "List one host of each subnet in ib_fabric_surveyors."
_SILENT = "Something is cabled there and does not answer, so it and all behind it are missing from the survey."
_WAKE = "Look at that port with `iblinkinfo`: a hung host or switch, a bad cable, or an M_Key that the tools lack."
_BARRED = "A virtual function, or a port whose capabilities forbid it, may send no subnet management packets."
_FROM_ELSEWHERE = "Add a host with a physical port on that subnet to the run, or ask the fabric's operator."
_MANAGERS_APART = "Subnet managers that seem meant for one subnet are each in charge of a part of it."
_JOIN_OR_TELL = "Check the uplinks of their switches. If the subnets are meant to be apart, give each its own prefix."

# The networks that each port has an address in.
_Networks = list[tuple[Port, str]]


def check(fleet: Fleet) -> Iterator[Found]:
    for subnet in fleet.subnets:
        for part, why in subnet.problems.items():
            yield NOT_CHECKED.found(f"{part} of {subnet.name}", why)
        for note in subnet.fabric["notes"]:
            silent = note.startswith(silence.NO_ANSWER)
            yield INCOMPLETE.found(subnet.name, note, cause=_SILENT if silent else None, fix=_WAKE if silent else None)
        alone = None if subnet.fabric["links"] else next(model.nodes(subnet.fabric), None)
        if alone:
            yield FABRIC_ISOLATED.found(subnet.name, f'"{alone["description"]}" has no link')
    for host, port, why in fleet.blind_spots:
        yield NOT_CHECKED.found(f"the subnet on {port}", why, [host])
    yield from _foreign(fleet)
    networks = _networks(fleet)
    # With a subnet unread, any port might be on that one.
    if not fleet.blind_spots:
        unseen = list(_unseen(fleet, networks)) if fleet.survey_wanted else []
        if all(finding.kind is not NOT_CHECKED for finding in unseen):
            yield from _missing(fleet)
        yield from unseen
    yield from _guests(fleet) if fleet.survey_wanted and not fleet.subnets else ()
    yield from _split(fleet, networks)
    yield from _managers_apart(fleet, networks)


def _foreign(fleet: Fleet) -> Iterator[Found]:
    """By port GUID where the hosts were seen, and else by name."""
    # A discovery does not list virtual functions.
    for capture in fleet.captures if any(port.function != VIRTUAL for port in fleet.ports.values()) else ():
        if not fleet.ports.keys() & capture.ports.keys():
            yield FOREIGN.found(capture.name, f"it has none of the hosts' {count(len(fleet.ports), 'port')}")
    for saved in (each for each in fleet.subnets if not each.surveyor and fleet.members and not fleet.observed):
        adapters = saved.fabric["adapters"]
        # An inventory of addresses has no name to look for.
        if not any(map(fleet.named_in, adapters)) and not all(
            name.replace(".", "").isdigit() for name in fleet.members
        ):
            names = [node["host"] for node in adapters if node["host"]]
            evidence = f"its adapters are named after {fold(names[:5]) or 'no host'}, and not after the inventory's"
            yield FOREIGN.found(saved.name, evidence, severity=ERROR if names else WARNING)


def _networks(fleet: Fleet) -> _Networks:
    found = []
    for member in fleet.observed:
        ports = {(port.device["name"], port.port["number"]): port for port in member.ports()}
        found += [(ports[place], network) for place, _address, network in by_port(member) if place in ports]
    return found


def _missing(fleet: Fleet) -> Iterator[Found]:
    present = set(fleet.owners.values())
    # A host that could not be asked is looked for by name, where the fabric goes by the inventory's names.
    named = any(
        fleet.named_in(node) for subnet in fleet.subnets for node in subnet.fabric["adapters"] if subnet.fabric["links"]
    )
    nameless = sum(
        node["guid"] not in fleet.owners and not model.is_aggregation_node(node["description"])
        for subnet in fleet.subnets
        for node in subnet.fabric["adapters"]
    )
    evidence = "no adapter on the fabric is named after it"
    evidence += f", but the fabric has {count(nameless, 'adapter')} with no host's name" if nameless else ""
    for member in fleet.members.values():
        if member.facts is None and named and member.name not in present:
            yield HOST_MISSING.found("", evidence, [member.name], severity=WARNING if nameless else ERROR)


def _unseen(fleet: Fleet, networks: _Networks) -> Iterator[Found]:
    """Subnets can look alike from their hosts. Only an address says that a port belongs on one that was surveyed."""
    surveyed = {(port.name, network) for port, network in networks if port.guid in fleet.place}
    belong = {port.guid for port, network in networks if (port.name, network) in surveyed}
    for port in fleet.unseen:
        if port.guid in belong:
            yield HOST_MISSING.found(port.name, "its link is up, but no surveyed subnet has its GUID", [port.host])
        elif not fleet.members[port.host].can_survey(port):
            yield _barred(port, "its port may send no subnet management packets")
        else:
            evidence = "no surveying host has a port on it"
            yield NOT_CHECKED.found(f"the subnet on {port.name}", evidence, [port.host], fix=_NAME_SURVEYORS)


def _guests(fleet: Fleet) -> Iterator[Found]:
    for member in fleet.observed:
        for port in member.cabled()[:1] if member.live else ():
            if port.function == VIRTUAL:
                yield _barred(port, "the host has only virtual functions, and a guest may not ask the fabric")


def _barred(port: Port, evidence: str) -> Found:
    subject = f"the subnet on {port.name}"
    return NOT_CHECKED.found(subject, evidence, [port.host], severity=INFO, cause=_BARRED, fix=_FROM_ELSEWHERE)


def _split(fleet: Fleet, networks: _Networks) -> Iterator[Found]:
    hosts: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    for port, network in networks:
        if port.guid in fleet.place:
            hosts[network][fleet.place[port.guid]].add(port.host)
    for network, sides in hosts.items():
        largest = max(sides.values(), key=len)
        # Hosts with a rail in each of several subnets may use one network for all of them.
        cut_off = {host for side in sides.values() for host in side} - largest
        if cut_off:
            yield FABRIC_SPLIT.found(network, f"no cable leads to {fold(largest)}", cut_off)


def _managers_apart(fleet: Fleet, networks: _Networks) -> Iterator[Found]:
    """A standby that is cut off becomes master, and both parts then look healthy."""
    addressed = {fleet.place.get(port.guid) for port, _network in networks}
    rails: dict[tuple[str, str | None], dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name in fleet.intended_managers:
        for port in fleet.manager(name).cabled():
            index = fleet.place.get(port.guid)
            if index is not None and index not in addressed:
                rails[port.name, port.port.get("subnet_prefix")][index].append(name)
    for (rail, _prefix), sides in rails.items():
        largest = sides.pop(max(sides, key=lambda index: len(fleet.subnets[index].ports)))
        if sides:
            cut_off, evidence = (host for side in sides.values() for host in side), f"no cable leads to {fold(largest)}"
            yield FABRIC_SPLIT.found(
                rail, evidence, cut_off, severity=WARNING, cause=_MANAGERS_APART, fix=_JOIN_OR_TELL
            )
