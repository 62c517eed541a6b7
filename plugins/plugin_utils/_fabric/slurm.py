# SPDX-License-Identifier: GPL-3.0-or-later
"""Slurm's topology files and the node name map. Only letters, digits and `_.-` of a description reach a name."""

from __future__ import annotations

import json
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ...module_utils._findings.finding import Finding, count
from .._hostlist import fold, natural
from . import model
from .model import Fabric, FabricError

_HEADER = "# Written by ibstack.infiniband from the cabling of the fabric.\n"
NAME_THEM = "Run site.yml on their hosts, or start rdma-ndd there, so that each node description starts with the host."
_MAX_NAME = 64
_HOST_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")


class Entry(NamedTuple):
    name: str
    nodes: list[str]
    children: list[str]


class Flaw(NamedTuple):
    what: str
    fix: str


def switch_names(fabric: Fabric) -> dict[str, str]:
    """A unique name for each switch. One whose description is shared or says nothing carries its GUID."""
    wanted = {}
    for switch in fabric["switches"]:
        label = re.sub(r"[^A-Za-z0-9_.]+", "-", model.switch_label(switch["description"]) or "").strip("-.")
        # Slurm reads the digits that end a name as one 64-bit number.
        wanted[switch["guid"]] = "" if re.search(r"\d{17}|-[0-9a-f]{16}$", label) else label[:_MAX_NAME]
    uses = Counter(label.lower() for label in wanted.values())
    return {
        guid: label if label and uses[label.lower()] == 1 else f"{label[: _MAX_NAME - 17] or 'sw'}-{guid[2:]}"
        for guid, label in wanted.items()
    }


def leaves(fabric: Fabric, names: dict[str, str]) -> dict[str, list[str]]:
    """Each host once, on the switch of its first rail."""
    hosts = {node["guid"]: node.get("host") for node in fabric["adapters"]}
    rails = defaultdict(list)
    for link in fabric["links"]:
        switch, far = link["a"], link["b"]
        host = hosts.get(far["guid"])
        if host and switch["guid"] in names and _HOST_NAME.fullmatch(host):
            rails[host].append((natural(far["description"]), far["port"], far["guid"], switch["guid"]))
    placed = defaultdict(list)
    for host, found in rails.items():
        placed[min(found)[-1]].append(host)
    return placed


def left_out(fabric: Fabric) -> str:
    """Which adapters name no host, and so are in no topology. Empty if there is none."""
    adapters = fabric["adapters"]
    named = [node for node in adapters if _HOST_NAME.fullmatch(node.get("host") or "")]
    # The other port of a named card is no further host.
    cards = {node.get("system_guid") for node in named} - {None, f"0x{0:016x}"}
    nameless = {node["guid"] for node in adapters if node.get("system_guid") not in cards} - {n["guid"] for n in named}
    links = [
        link
        for link in fabric["links"]
        if link["a"]["type"] == model.SWITCH and link["b"]["guid"] in nameless
        if not model.is_aggregation_node(link["b"]["description"])
    ]
    if not links:
        return ""
    names, ports = switch_names(fabric), defaultdict(list)
    for link in links:
        ports[names.get(link["a"]["guid"], link["a"]["guid"])].append(link["a"]["port"])
    places = [f"{name} port {', '.join(map(str, sorted(ports[name])))}" for name in sorted(ports, key=natural)]
    adapters_left = count(len({link["b"]["guid"] for link in links}), "adapter")
    return f"Left out: {adapters_left} with no host's name, on {'; '.join(places)}"


def warnings(fabric: Fabric, findings: list[Finding]) -> list[Flaw]:
    from .cabling import placement

    nameless = left_out(fabric)
    found = [Flaw(nameless, NAME_THEM)] if nameless else []
    return found + [Flaw(what, placement.REPAIR_FIRST) for what in placement.warnings(fabric, findings)]


def _remark(flaws: Iterable[Flaw]) -> str:
    return "".join(f"# {line}\n" for what, fix in flaws for line in textwrap.wrap(f"{what}. {fix}", 110))


def tree(fabric: Fabric) -> list[Entry]:
    """Leaves, then the switches above them. Of those that reach the same leaves, one is kept."""
    names = switch_names(fabric)
    hosts = leaves(fabric, names)
    if not hosts:
        raise FabricError(
            "No switch in this fabric has an adapter whose description names a host, and Slurm does not start on an "
            "empty topology. Hosts cabled back to back need none; otherwise set node descriptions with site.yml."
        )
    peers = model.switch_peers(fabric)
    level = sorted(hosts, key=lambda guid: natural(names[guid]))
    entries = [Entry(names[guid], hosts[guid], []) for guid in level]
    reach = {guid: 1 << index for index, guid in enumerate(level)}  # the leaves under a switch, as bits
    kept = {reach[guid]: guid for guid in level}
    tops = set(level)
    while level:
        below = set(level)
        above = {peer for guid in level for peer in peers[guid] if peer not in reach}
        level = sorted(above, key=lambda guid: natural(names[guid]))
        for guid in level:
            children = {kept[reach[peer]] for peer in peers[guid] & below}
            reach[guid] = 0
            for child in children:
                reach[guid] |= reach[child]
            if kept.setdefault(reach[guid], guid) == guid:
                entries.append(Entry(names[guid], [], [names[child] for child in children]))
                tops -= children
                tops.add(guid)
    return entries + _roots(fabric, tops, reach, names)


def _roots(fabric: Fabric, tops: set[str], reach: dict[str, int], names: dict[str, str]) -> list[Entry]:
    """A job spans only leaves with a common parent, so a subnet that has none gets one."""
    island = model.islands(fabric)
    groups = defaultdict(list)
    for guid in sorted(tops):
        groups[island[guid]].append(guid)
    taken = {name.lower() for name in names.values()}
    free = (name for name in (f"root{number}" for number in range(1, len(names) * 2 + 2)) if name not in taken)
    roots = []
    for group in groups.values():
        everything = 0
        for guid in group:
            everything |= reach[guid]
        if all(reach[guid] != everything for guid in group):
            roots.append(Entry(next(free), [], [names[guid] for guid in group]))
    return roots


def topology_conf(entries: list[Entry], flaws: Iterable[Flaw] = ()) -> str:
    lines = [_HEADER, "# slurm.conf needs TopologyPlugin=topology/tree.\n", _remark(flaws)]
    for entry in entries:
        key = "Nodes" if entry.nodes else "Switches"
        lines.append(f"SwitchName={entry.name} {key}={fold(entry.nodes or entry.children, suffixes=False)}\n")
    return "".join(lines)


def topology_yaml(entries: list[Entry], flaws: Iterable[Flaw] = ()) -> str:
    """For Slurm 25.05 and later, which wants `topology` as the first key."""
    lines = [
        "---\n",
        _HEADER,
        _remark(flaws),
        "- topology: infiniband\n  cluster_default: true\n  tree:\n    switches:\n",
    ]
    for entry in entries:
        members = fold(entry.nodes or entry.children, suffixes=False)
        lines.append(f"      - switch: {json.dumps(entry.name)}\n")
        lines.append(f"        {'nodes' if entry.nodes else 'children'}: {json.dumps(members)}\n")
    return "".join(lines)


def node_name_map(fabric: Fabric) -> str:
    """For the --node-name-map option of the diagnostic tools, in which a name ends at `"` or `#`."""
    names = switch_names(fabric)
    for node in fabric["adapters"]:
        description, host = node["description"], node.get("host")
        # A port list has no node GUIDs, which is what the map is keyed by.
        if host and node["port_count"] is not None:
            name = description if model.host_of(description) == host else f"{host} {node.get('device') or 'HCA'}"
            names[node["guid"]] = re.sub(r'["#\\]|[^ -~]', "_", name)
    ordered = sorted(names.items(), key=lambda item: (natural(item[1]), item[0]))
    return _HEADER + "".join(f'{guid} "{name}"\n' for guid, name in ordered)
