# SPDX-License-Identifier: GPL-3.0-or-later
"""One host's interfaces as a whole, and their addresses across the inventory."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from .._core import values
from .._core.context import Cluster
from .._core.inputs import Inputs
from .._core.published import Interface
from .._subnet.partitions import Child, children
from . import addresses
from . import item as entries
from .types import Settings

VARIABLE = "ipoib_interfaces"
IPOIB_HEADER = 4
MOST_NAMED = 3


def interfaces(inputs: Inputs) -> list[Interface]:
    """Ports, then children, then bonds."""
    items: dict[str, Interface] = {}
    for index, raw in enumerate(values.sequence(inputs.raw(VARIABLE))):
        item = entries.parse(inputs, f"{VARIABLE}[{index}]", raw)
        if item and item["name"] in items:
            reason = f"{items[item['name']]['label']} has that name too"
            inputs.refuse(f"{item['label']}.name", item["name"], reason, "List each interface once")
        elif item:
            items[item["name"]] = item
    for bond in [each for each in items.values() if each["members"]]:
        _add_members(inputs, bond, items)
    _add_partition_children(inputs, items)
    for child in [each for each in items.values() if each["parent"]]:
        name = child["parent"] or ""
        parent = items.setdefault(name, entries.blank(name, child["label"]))
        if parent["members"]:
            remedy = "Make a child on each member, and bond those"
            inputs.refuse(f"{child['label']}.parent", parent["name"], "a bond cannot have children", remedy)
    _refuse_repeats(inputs, list(items.values()))
    return sorted(items.values(), key=lambda each: (bool(each["members"]), bool(each["parent"])))


def _add_members(inputs: Inputs, bond: Interface, items: dict[str, Interface]) -> None:
    label = f"{bond['label']}.members"
    for name in bond["members"]:
        member = items.setdefault(name, entries.blank(name, bond["label"]))
        if member["master"] or member["members"]:
            reason = f"{name} is a bond" if member["members"] else f"{name} is in {member['master']} already"
            inputs.refuse(label, bond["members"], reason, "Name ports or children, each in one bond")
        elif addresses.of(member) or member["dhcp"]:
            inputs.refuse(label, bond["members"], f"{name} has an address of its own", "Move the address to the bond")
        for key in ("mode", "mtu"):
            if member[key] and member[key] != bond[key]:
                reason = f"the members of {bond['name']} take its {key}"
                inputs.refuse(f"{member['label']}.{key}", member[key], reason, "Set it on the bond")
        member["master"] = bond["name"]


def _add_partition_children(inputs: Inputs, items: dict[str, Interface]) -> None:
    first = next((name for name, each in items.items() if not each["parent"] and not each["members"]), None)
    for child in children(inputs):
        parent = child["parent"] or first
        listed = [each["parent"] for each in items.values() if each["pkey"] == child["pkey"]]
        if parent in listed or (listed and not child["parent"]):
            continue
        label = f"ib_partitions[{child['partition']}]"
        if not child["parent"] and not values.is_blank(child["network"]) and (not first or items[first]["master"]):
            _refuse_no_parent(inputs, label, child, items[first] if first else None)
            continue
        if not parent:
            continue
        raw: dict[str, Any] = {key: child.get(key) for key in ("pkey", "network", "address_from", "offset", "mode")}
        item = entries.parse(inputs, label, raw | {"parent": parent})
        if item:
            item["open_mode"], item["mode"] = not item["mode"], item["mode"] or "datagram"
            if child["mtu"] and item["mode"] != "connected":
                item["mtu"] = child["mtu"] - IPOIB_HEADER
            items[item["name"]] = item | {"implied": True, "doubt": child["doubt"]}


def _refuse_no_parent(inputs: Inputs, label: str, child: Child, first: Interface | None) -> None:
    reason = f"{VARIABLE} lists no port to put the partition's interface on"
    remedy = "Give the partition a parent, such as ib0, name only the hosts with IPoIB as members, or take network out"
    if first:
        reason = (
            f"the partition's interface would be on {first['name']} alone, and not fail over with {first['master']}"
        )
        remedy += f". For failover, list a bond of children such as {first['name']}.{child['pkey'][2:]} in {VARIABLE}"
    inputs.refuse(f"{label}.network", child["network"], reason, remedy)


def _refuse_repeats(inputs: Inputs, items: list[Interface]) -> None:
    seen: dict[Any, str] = {}
    for item in items:
        claims: list[tuple[str, object, object]] = [
            ("routes", (route["to"], route["metric"], route.get("table")), route["to"]) for route in item["routes"]
        ]
        claims += [(key, (value, (item["select"] or {}).get("port", 1)), value) for key, value in _ways(item)]
        for key, identity, shown in claims:
            if identity in seen:
                remedy = "Give each route its own metric" if key == "routes" else "Select each port once"
                inputs.refuse(f"{item['label']}.{key}", shown, f"{seen[identity]} has it too", remedy)
            seen[identity] = item["name"]


def _ways(item: Interface) -> list[tuple[str, object]]:
    return [(key, value) for key, value in (item["select"] or {}).items() if key != "port"]


def refuse_duplicates(cluster: Cluster[Settings]) -> None:
    """One pass over the whole inventory, so that --limit hides no clash."""
    holders: dict[str, list[tuple[str, str, str, str]]] = defaultdict(list)
    managed_at: dict[str | None, str] = {}
    for host in cluster.hosts:
        settings = cluster.settings(host)
        managed_at.setdefault(settings["ib_common"]["management_address"], host)
        for item in settings["ipoib"]["interfaces"]:
            for address in addresses.of(item):
                holders[address.partition("/")[0]].append((host, item["name"], item["label"], address))
    remedy = "Give each interface its own address; with network, use a larger one or another offset"
    for ip, sharing in holders.items():
        for host, name, label, address in sharing:
            others = [f"{h} ({n})" for h, n, _label, _address in sharing[: MOST_NAMED + 1] if (h, n) != (host, name)]
            if others:
                more = len(sharing) - 1 - len(others[:MOST_NAMED])
                who = ", ".join(others[:MOST_NAMED]) + (f" and {more} more" if more else "")
                cluster.refuse(
                    host, f"the address of {name} in {label}", address, f"it is a duplicate of {who}", remedy
                )
            elif managed_at.get(ip, host) != host:
                reason = f"it is a duplicate of the management address of {managed_at[ip]}"
                cluster.refuse(host, f"the address of {name} in {label}", address, reason, remedy)
