# SPDX-License-Identifier: GPL-3.0-or-later
"""Addresses, GUIDs and LIDs that must be unique."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ....module_utils._facts.functions import SOCKET_DIRECT
from ....module_utils._findings.finding import ERROR, FABRIC, Found, Kind
from ..._hostlist import fold
from .. import model
from ..fleet import Fleet, Subnet
from ..networks import addresses

DUPLICATE_ADDRESS = Kind(
    "duplicate-address",
    FABRIC,
    ERROR,
    "Several hosts have one IPoIB address.",
    "Peers reach whichever of these hosts answered last.",
    "Give each host its own address in ipoib_interfaces, and run site.yml.",
)
DUPLICATE_GUID = Kind(
    "duplicate-guid",
    FABRIC,
    ERROR,
    "Several ports have one GUID.",
    "The subnet manager takes these ports for one. It follows a copied firmware image or virtual machine.",
    "Give each its own GUID: the one on the card's label (`mstflint -d PCI query`), or a new one in the hypervisor.",
)
DUPLICATE_LID = Kind(
    "duplicate-lid",
    FABRIC,
    ERROR,
    "Several ports of one subnet have one LID.",
    "Switches deliver to only one of these ports. It follows two masters, or subnets joined with no master.",
    "Make sure that one master runs, and restart it so that it assigns LIDs again.",
)
DUPLICATE_HOST = Kind(
    "duplicate-host",
    FABRIC,
    ERROR,
    "Several hosts report the same boot id and the same ports.",
    "Several inventory names lead to one machine, so the machines that the others stand for were not checked.",
    "Correct ansible_host or the DNS records of these names.",
)


def check(fleet: Fleet) -> Iterator[Found]:
    for names in fleet.machines.values():
        if len(names) > 1:
            yield DUPLICATE_HOST.found("", "the same boot and the same adapters", [member.name for member in names])
    holders: dict[str, set[str]] = defaultdict(set)
    ports: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for member in fleet.observed:
        for _interface, address, _network in addresses(member):
            holders[address].add(member.name)
        own = {port.name: port.guid for port in member.rails()}
        for port in member.ports():
            same_port = port.function == SOCKET_DIRECT and own.get(port.port["fabric_port"] or "") == port.guid
            if port.guid and int(port.guid, 16) and not same_port:
                ports[port.guid].append((member.name, port.name))
    for address, hosts in holders.items():
        if len(hosts) > 1:
            yield DUPLICATE_ADDRESS.found(address, f"{len(hosts)} hosts have this address", hosts)
    reported = {guid for guid, found in ports.items() if len(found) > 1}
    for guid in sorted(reported):
        names_text = fold(name for _host, name in ports[guid])
        yield DUPLICATE_GUID.found(
            guid, f"{len(ports[guid])} ports have it: {names_text}", (h for h, _n in ports[guid])
        )
    for subnet in fleet.subnets:
        yield from _on_the_fabric(fleet, subnet, reported)
        yield from _lids(fleet, subnet)


def _on_the_fabric(fleet: Fleet, subnet: Subnet, reported: set[str]) -> Iterator[Found]:
    """A discovery shows a GUID in use twice as one port at the end of two cables."""
    known = {subnet.ports[guid][0]["guid"] for guid in reported if guid in subnet.ports}
    first: dict[tuple[str, int], model.Link] = {}
    for link in subnet.fabric["links"]:
        for end in (link["a"], link["b"]):
            other = first.setdefault((end["guid"], end["port"]), link)
            if other is not link and end["guid"] not in known and not model.is_aggregation_node(end["description"]):
                known.add(end["guid"])
                evidence = f"it is on two cables: {model.link_text(other)}, and {model.link_text(link)}"
                yield DUPLICATE_GUID.found(end["guid"], evidence, fleet.hosts_on(link), link=model.link_key(link))


def _lids(fleet: Fleet, subnet: Subnet) -> Iterator[Found]:
    """A saved log may hold several subnets, and each numbers its own ports."""
    island = model.islands(subnet.fabric)
    users: dict[tuple[str | None, int | None], list[model.Node]] = defaultdict(list)
    for switch in subnet.fabric["switches"]:
        users[island[switch["guid"]], switch["lid"]].append(switch)
    for node, port in subnet.ports.values():
        link = subnet.cables.get((node["guid"], port["number"]))
        if link:
            users[island.get(link["a"]["guid"], link["a"]["guid"]), port["lid"]].append(node)
    for (_island, lid), nodes in users.items():
        if lid and len(nodes) > 1:
            hosts = [fleet.owners[node["guid"]] for node in nodes if node["guid"] in fleet.owners]
            yield DUPLICATE_LID.found(f"LID {lid}", " and ".join(f'"{node["description"]}"' for node in nodes), hosts)
