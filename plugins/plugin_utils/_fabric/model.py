# SPDX-License-Identifier: GPL-3.0-or-later
"""A fabric as plain data, and the few things that every reader of it needs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Final, Literal, TypedDict

from ...module_utils._system.errors import Failure
from ...module_utils._typing import NotRequired

FORMAT = 1
SWITCH, ADAPTER, ROUTER = "switch", "adapter", "router"
LANE_GBPS = {"SDR": 2.5, "DDR": 5, "QDR": 10, "FDR10": 10, "FDR": 14, "EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200}
MAX_UNICAST_LID = 0xBFFF


class NodePort(TypedDict):
    number: int
    guid: str
    lid: int | None


class Node(TypedDict, total=False):
    """A switch has `lid`, and any other node `host` and `ports`. An adapter that a host reported has `device`.

    A surveyed switch has `model` and `firmware`, which are None where they could not be read.
    """

    type: str
    guid: str
    description: str
    port_count: int | None
    system_guid: str | None
    vendor_id: str | None
    device_id: str | None
    lid: int | None
    host: str | None
    ports: list[NodePort]
    device: str
    model: str | None
    firmware: str | None


class Ability(TypedDict):
    """What a port could run at, and what it is allowed to. Speeds are keys of LANE_GBPS, and widths count lanes."""

    supported_speeds: list[str]
    enabled_speeds: list[str]
    supported_widths: list[int]
    enabled_widths: list[int]


class End(TypedDict):
    type: str
    guid: str
    port: int
    description: str


class Link(TypedDict):
    a: End
    b: End
    width: int | None
    speed: str | None
    rate_gbps: float | None
    gone: NotRequired[bool]  # Only in the picture.


class Step(TypedDict):
    """One line of the work list."""

    device: str
    port: str
    action: str


class Repair(TypedDict):
    """In `wanted`, port 0 is any port, and a device that is not on the fabric has `absent:` and its name for a GUID."""

    wrong: list[Link]
    wanted: list[Link]
    steps: list[Step]


class Fabric(TypedDict, total=False):
    format: int
    origin: str | None
    switches: list[Node]
    adapters: list[Node]
    routers: list[Node]
    undescribed: list[Node]
    links: list[Link]
    notes: list[str]


Section = Literal["switches", "adapters", "routers", "undescribed"]
SECTIONS: dict[str, Section] = {SWITCH: "switches", ADAPTER: "adapters", ROUTER: "routers"}
NODE_SECTIONS: list[Section] = [*SECTIONS.values(), "undescribed"]
SIDES: Final = ("a", "b")
# In place of a host, as the surveyor of a subnet.
UFM = "UFM's API"

_FACTORY = re.compile(
    r"Mellanox Technologies|Aggregation Node| InfiniBand (?:HCA|adapter)"
    r"|^(?:MT\d{4,5} |ConnectX|QLogic |InfiniPath|NVIDIA )",
    re.IGNORECASE,
)
_HOST = re.compile(r"([A-Za-z0-9][A-Za-z0-9_-]{0,62})(?:\.[A-Za-z0-9_.-]*)?(?:\s|$)")
_NO_HOST = re.compile(r"localhost|HCA-\d+|(?:mlx\d|hfi1)_\d+|(?:qib|mthca)\d+", re.IGNORECASE)
_MANAGED_SWITCH = re.compile(r"MF\d+;([^:]+):[^/]*(?:/([LS]\d+))?(?:/U(\d+))?")


class FabricError(Failure, ValueError):
    """Input that cannot be used. The message says why and what to do."""


def is_aggregation_node(description: str) -> bool:
    """A switch's own SHARP engine, which the fabric lists as an adapter."""
    return "Aggregation Node" in description


def host_of(description: str) -> str | None:
    """The short host name in an adapter's description; None for a factory text or one that is no host name."""
    match = _HOST.match(description)
    if not match or _FACTORY.search(description) or _NO_HOST.fullmatch(match[1]):
        return None
    return match[1]


def switch_label(description: str) -> str | None:
    """What people call a switch: leaf1 for `MF0;leaf1:MQM8700/U1`. None for a factory text."""
    managed = _MANAGED_SWITCH.fullmatch(description)
    if managed:
        name, slot, unit = managed.groups()
        return "-".join(filter(None, [name, slot, f"U{unit}" if unit not in (None, "1") else None]))
    label = re.sub(r"\s*GUID=0x\w+", "", description)
    return None if "Mellanox Technologies" in description or not label else label


def chassis(description: str) -> str | None:
    """The director that a switch chip is a part of."""
    managed, guid = _MANAGED_SWITCH.fullmatch(description), re.search(r"GUID=0x\w+", description)
    return managed[1] if managed and managed[2] else guid[0] if guid else None


def nodes(fabric: Fabric) -> Iterator[Node]:
    """Every node that a link can name."""
    for section in NODE_SECTIONS:
        yield from fabric.get(section) or ()


def by_guid(fabric: Fabric) -> dict[str, Node]:
    return {node["guid"]: node for node in nodes(fabric)}


def port_guids(fabric: Fabric) -> dict[str, tuple[Node, NodePort]]:
    return {port["guid"]: (node, port) for node in fabric["adapters"] for port in node["ports"]}


def cable(near: End, far: End, lanes: int | None, speed: str | None) -> Link:
    """A switch comes first, so that a cable is the same whichever end was read first."""
    if (near["type"] != SWITCH, near["guid"], near["port"]) > (far["type"] != SWITCH, far["guid"], far["port"]):
        near, far = far, near
    rate = lanes * LANE_GBPS[speed] if lanes and speed in LANE_GBPS else None
    return {"a": near, "b": far, "width": lanes, "speed": speed, "rate_gbps": rate}


def end_text(end: End) -> str:
    """One end of a cable, for someone who has to find it."""
    description = end["description"]
    named = host_of(description) if end["type"] == ADAPTER else switch_label(description)
    guid = "" if named else f" ({end['guid']})"
    return f'"{description}"{guid} port {end["port"]}'


def link_text(link: Link) -> str:
    return f"{end_text(link['a'])} to {end_text(link['b'])}"


def link_key(link: Link) -> str:
    return f"{link['a']['guid']}/{link['a']['port']}-{link['b']['guid']}/{link['b']['port']}"


def rate_text(link: Link) -> str:
    return f"{link['width'] or '?'}x{link['speed'] or '?'}"


def islands(fabric: Fabric) -> dict[str, str]:
    """For each switch, one switch that stands for all those that it can reach."""
    peers = switch_peers(fabric)
    found: dict[str, str] = {}
    for start in peers:
        queue = [] if start in found else [start]
        found.setdefault(start, start)
        while queue:
            for peer in peers[queue.pop()]:
                if peer not in found:
                    found[peer] = start
                    queue.append(peer)
    return found


def switch_peers(fabric: Fabric) -> dict[str, set[str]]:
    peers: dict[str, set[str]] = {switch["guid"]: set() for switch in fabric["switches"]}
    for link in fabric["links"]:
        a, b = link["a"]["guid"], link["b"]["guid"]
        if a in peers and b in peers and a != b:
            peers[a].add(b)
            peers[b].add(a)
    return peers


def tiers(peers: Mapping[str, set[str]], adapters: Mapping[str, int]) -> list[list[str]]:
    """The leaves first. A switch with far fewer adapters than most of its neighbours is no leaf."""
    from statistics import median

    load = {guid: adapters.get(guid, 0) for guid in peers}
    level = [
        guid
        for guid, near in peers.items()
        if load[guid] and (len(near) < 2 or load[guid] * 2 >= median(load[peer] for peer in near))
    ]
    # A switch with no adapter that is cabled just like a leaf is an empty leaf.
    uplinks = {frozenset(peers[guid]) for guid in level}
    level += [guid for guid, near in peers.items() if not load[guid] and frozenset(near) in uplinks]
    found, placed = [], set(level)
    while level:
        found.append(level)
        level = list({peer for guid in level for peer in peers[guid]} - placed)
        placed.update(level)
    return found


def merge(fabrics: Iterable[Fabric]) -> Fabric:
    """Several subnets as one fabric. An adapter with a port in each is listed once."""
    fabrics = list(fabrics)
    if len(fabrics) == 1:
        return fabrics[0]
    whole: Fabric = {"format": FORMAT, "origin": None}
    for section in NODE_SECTIONS:
        found: dict[str, Node] = {}
        for node in (node for fabric in fabrics for node in fabric[section]):
            known = found.setdefault(node["guid"], node)
            if known is not node and "ports" in node:
                ports = {port["number"]: port for port in known["ports"] + node["ports"]}
                found[node["guid"]] = {**known, "ports": list(ports.values())}
        whole[section] = list(found.values())
    whole["links"] = list({link_key(link): link for fabric in fabrics for link in fabric["links"]}.values())
    whole["notes"] = [note for fabric in fabrics for note in fabric["notes"]]
    return whole
