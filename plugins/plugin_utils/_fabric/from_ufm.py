# SPDX-License-Identifier: GPL-3.0-or-later
"""A survey from UFM's REST API, for hosts that may not ask the fabric."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from ...module_utils._ufm_api import resources
from ...module_utils._ufm_api.client import Client, UfmError
from ...module_utils._ufm_api.resources import Link, Port, System
from . import model
from .fleet import Subnet
from .model import ADAPTER, ROUTER, SWITCH, End, Fabric, Node

# UFM tells no device id. These are the models whose panel has other labels than the port numbers.
_CHIPS = {"QM87": "0xd2f0", "QM97": "0xd2f2"}


def survey(client: Client, node_guids: Mapping[str, str]) -> Subnet:
    """UFM does not tell an adapter's node GUID. `node_guids` has those that the hosts show, by port GUID."""
    ports, links = resources.ports(client), resources.links(client)
    if not (ports and links):
        raise UfmError(f"UFM at {client.url} lists no cable. It may still be discovering the fabric.")
    _renumber(ports, links)
    nodes = _nodes(resources.systems(client), ports, node_guids)
    subnet = Subnet("the subnet that UFM manages", _fabric(nodes, ports, links), model.UFM)
    try:
        subnet.alarms = resources.alarms(client)
    except UfmError as error:
        subnet.problems["alarms"] = str(error)
    for port in ports:
        # UFM calls more supported than a port can do, such as NDR on an HDR switch. Only what is enabled is certain.
        if port["enabled_speeds"] and port["enabled_widths"]:
            subnet.abilities[nodes[port["guid"]]["guid"], port["number"]] = {
                "supported_speeds": port["enabled_speeds"],
                "enabled_speeds": port["enabled_speeds"],
                "supported_widths": port["enabled_widths"],
                "enabled_widths": port["enabled_widths"],
            }
    return subnet


def _renumber(ports: list[Port], links: list[Link]) -> None:
    """UFM counts a card's ports, so mlx5_1 may have port 2. To the host and to a plan, its only port is 1."""
    uses = Counter(port["description"] for port in ports)
    single = {
        port["guid"]
        for port in ports
        if uses[port["description"]] == 1 and re.search(r" mlx5_[0-9]+$", port["description"] or "")
    }
    for port in ports:
        if port["guid"] in single:
            port["number"] = 1
    for end in (link[side] for link in links for side in model.SIDES):
        if end["guid"] in single:
            end["port"] = 1


def _nodes(systems: list[System], ports: list[Port], node_guids: Mapping[str, str]) -> dict[str, Node]:
    """By the GUID that UFM gives their ports."""
    by_system, chips = {each["guid"]: each for each in systems}, defaultdict(set)
    for port in ports:
        if _type(port, by_system.get(port["system"] or "")) == SWITCH:
            chips[port["system"]].add(port["guid"])
    nodes: dict[str, Node] = {}
    for port in ports:
        system = by_system.get(port["system"] or "")
        kind, said = _type(port, system), port["description"] or (system and system["name"]) or ""
        guid = port["guid"] if kind == SWITCH else node_guids.get(port["guid"], port["guid"])
        if guid not in nodes:
            node = nodes[guid] = {"type": kind, "guid": guid, "port_count": 0, "system_guid": port["system"]}
            node["vendor_id"] = node["device_id"] = None
            if kind == SWITCH:
                # leaf1:25, or for a chip of a director core1:L03/U1/25.
                name, _colon, label = said.rpartition(":") if ":" in said else (said, "", "")
                chip = label.rpartition("/")[0] if len(chips[port["system"]]) > 1 else ""
                name = (system and system["name"]) or name
                node["description"] = f"MF0;{name}:{system and system['model']}/{chip}" if chip else name
                node["lid"] = port["lid"]
                node["model"], node["firmware"] = (system["model"], system["firmware"]) if system else (None, None)
                node["device_id"] = _CHIPS.get((node["model"] or "").removeprefix("M")[:4])
            else:
                node["description"] = re.sub(r":[0-9]+$", "", said).replace(":", " ")
                node["host"], node["ports"] = model.host_of(node["description"]), []
        node = nodes[port["guid"]] = nodes[guid]
        node["port_count"] = max(node["port_count"] or 0, port["number"])
    return nodes


def _type(port: Port, system: System | None) -> str:
    if model.is_aggregation_node(port["description"] or ""):
        return ADAPTER
    kind = system["type"] if system else port["kind"]
    return kind if kind in (SWITCH, ROUTER) else ADAPTER


def _fabric(nodes: dict[str, Node], ports: list[Port], links: list[Link]) -> Fabric:
    """As a discovery does, it lists only the ports that have a cable."""
    places = {(port["guid"], port["number"]): port for port in ports}
    cables, strays = {}, 0
    for link in links:
        ends = [places.get((link[side]["guid"], link[side]["port"])) for side in model.SIDES]
        if not (ends[0] and ends[1]):
            strays += 1
            continue
        near, far = (_end(nodes[port["guid"]], port) for port in (ends[0], ends[1]))
        cable = model.cable(near, far, link["width"] or ends[0]["width"], ends[0]["speed"] or ends[1]["speed"])
        cables[model.link_key(cable)] = cable
    cabled = {cable[side]["guid"] for cable in cables.values() for side in model.SIDES}
    fabric: Fabric = {"format": model.FORMAT, "origin": None, "undescribed": [], "links": list(cables.values())}
    for kind, section in model.SECTIONS.items():
        fabric[section] = [
            node for guid, node in nodes.items() if guid in cabled and (node["guid"], node["type"]) == (guid, kind)
        ]
    fabric["notes"] = [f"{strays} of UFM's links lead to a port that it does not list."] * bool(strays)
    return fabric


def _end(node: Node, port: Port) -> End:
    if node["type"] != SWITCH and all(each["number"] != port["number"] for each in node["ports"]):
        node["ports"].append({"number": port["number"], "guid": port["guid"], "lid": port["lid"]})
    return {"type": node["type"], "guid": node["guid"], "port": port["number"], "description": node["description"]}
