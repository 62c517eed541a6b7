# SPDX-License-Identifier: GPL-3.0-or-later
"""Turn a host's entries into links: all that the kernel is to show, with nothing left open."""

from __future__ import annotations

import zlib
from collections import Counter
from typing import TypedDict, cast

from ...module_utils._facts import attributes
from ...module_utils._ipoib.marks import PARTITION_MTUS
from ...module_utils._ipoib.types import Link, Links, Match, Route
from .._core.published import Interface
from . import addresses, ports
from .claims import Claim
from .item import DATAGRAM_REMEDY, LARGEST_MTU, too_large
from .kept import Keeper
from .readers.found import MAIN_TABLE
from .routing import ROUTE_METRIC
from .types import Context

# Each rail's table, and its rule's priority: ahead of the main table's 32766, and clear of people's small numbers.
FIRST_TABLE, TABLES = 20000, 10000
# Answer and ask for a rail's address only on that rail. Loose rp_filter wins over a strict `all`, which stays as it is.
RAIL_SYSCTL = {"arp_announce": "2", "arp_filter": "0", "arp_ignore": "1", "rp_filter": "2"}
BOND_MTU = 2044


class Written(TypedDict, total=False):
    """What the role's record, or a file of somebody else's, says of a link."""

    mode: str | None
    mtu: int | None
    match: Match | None
    guid: str | None
    renames: bool


def build(
    context: Context, current: dict[str, str], theirs: list[Claim], backend: str, routed: bool = True
) -> list[Link]:
    """`current` gives each interface's name today, and `theirs` the definitions that others wrote for them."""
    items, stored = context.settings["ipoib"]["interfaces"], context.probe["state"]["links"]
    links: Links = {}
    for item in items:
        name = item["name"]
        claims = [one for one in theirs if one.owner == name and not one.idle]
        record, live = stored.get(current[name]), context.probe["live"].get(current[name])
        written = cast(Written, record) if record else _written(claims)
        mode, mtu = _mode_and_mtu(item, live, written)
        links[name] = Link(
            name=name, parent=item["parent"], pkey=item["pkey"], members=item["members"], primary=item["primary"],
            master=item["master"], dhcp=item["dhcp"], mode=mode, mtu=mtu, rules=[*(item["rules"] or ())], sysctl={},
            addresses=addresses.of(item), routes=[{"table": MAIN_TABLE, **route} for route in item["routes"]],
            match=_match(context, item, written),
        )  # fmt: skip
        for key in ("dns", "dns_search"):
            if listed := item[key]:
                links[name][key] = listed
        if item["zone"]:
            links[name]["zone"] = item["zone"]
        # networkd names a bond's primary in that member's file.
        primaries = [one.found.primary for one in theirs if one.owner in item["members"] and one.found.primary]
        for claim in claims if primaries else ():
            claim.found.primary = claim.found.primary or primaries[0]
        Keeper(context, item, links[name], backend, record).keep(claims, live)
    for item in items:
        if item["members"]:
            _settle_bond(item, links[item["name"]], [links[name] for name in item["members"]])
        if not item["master"] and too_large(links[item["name"]]["mtu"], links[item["name"]]["mode"]):
            reason = f"{item['name']} is in datagram mode, which carries at most 4092 bytes"
            context.refuse(f"{item['label']}.mtu", item["mtu"], reason, DATAGRAM_REMEDY)
    ruled = {item["name"] for item in items if item["rules"] is not None or links[item["name"]]["rules"]}
    _route_by_source(list(links.values()), ruled if routed else set(links))
    return list(links.values())


def _written(claims: list[Claim]) -> Written:
    if not claims:
        return {}
    mtu = next((one.found.mtu for one in claims if one.found.mtu), None)
    # A script, udev or openib.conf may be what sets the mode for such an MTU.
    implied = "connected" if too_large(mtu, "datagram") else None
    return {
        "mode": next((one.found.mode for one in claims if one.found.mode), implied),
        "mtu": mtu,
        "guid": next((one.guid for one in claims if one.guid), None),
        "renames": any(one.renames for one in claims),
    }


def _mode_and_mtu(item: Interface, live: Link | None, written: Written) -> tuple[str, int | None]:
    """What is left out stays as it is. A link that is down has not had its files applied, so they speak for it."""
    own = live if live and (live.get("up") or not written) else written
    own_mode = own.get("mode") or (live and live["mode"]) or "datagram"
    mode = own_mode if item["open_mode"] else item["mode"] or own_mode
    # A partition's MTU is that of its datagrams.
    mtu = None if item["implied"] and mode == "connected" else item["mtu"]
    if not mtu and own_mode == mode and not too_large(own.get("mtu"), mode):
        # An MTU that came from the partition is not written down, so that it goes on following it.
        chosen = mode == "connected" or own.get("mtu") not in PARTITION_MTUS or own.get("mtu") == written.get("mtu")
        mtu = own.get("mtu") if chosen else None
    return mode, mtu or (LARGEST_MTU[mode] if mode == "connected" else None)


def _settle_bond(item: Interface, bond: Link, members: list[Link]) -> None:
    """A bond has no mode of its own, and would force Ethernet's 1500 on its members."""
    modes = {member["mode"] for member in members}
    bond["mode"] = item["mode"] or (modes.pop() if len(modes) == 1 else "datagram")
    kept = min(member["mtu"] or BOND_MTU for member in members)
    same_mode = all(member["mode"] == bond["mode"] for member in members)
    fresh = LARGEST_MTU["connected"] if bond["mode"] == "connected" else BOND_MTU
    bond["mtu"] = item["mtu"] or (kept if same_mode else fresh)
    for member in members:
        member["mode"], member["mtu"] = bond["mode"], bond["mtu"]


def _match(context: Context, item: Interface, written: Written) -> Match | None:
    """How udev will know the port. A name that files tie to a port stays tied to it."""
    select = item["select"]
    if item["parent"] or item["members"]:
        return None
    if not select:
        interface = ports.interface_of(item, context.facts)
        guid = written.get("guid") or (
            attributes.guid(interface["hardware_address"]) if written.get("renames") and interface else None
        )
        return written.get("match") or ({"guid": guid} if guid else None)
    if "guid" in select:
        return {"guid": select["guid"]}
    for device, port in ports.selected(select, context.facts):
        return {"pci": device["pci"], "port": port["number"]} if device["pci"] else {"guid": port["guid"]}
    if "pci" in select:
        return {"pci": select["pci"], "port": select.get("port", 1)}
    if not context.common["activate"] and not written.get("match"):
        reason = "with ib_activate false, an adapter that is not there cannot be looked up"
        context.refuse(f"{item['label']}.adapter", select["adapter"], reason, "Select the port by pci or guid")
    return written.get("match")


def _route_by_source(links: list[Link], ruled: set[str]) -> None:
    """Rails in one subnet: without this, all of them answer ARP and one of them sends everything.

    Those that are `ruled` have rules of the site's own.
    """
    rails = Counter(subnet for link in links for subnet in {*map(addresses.subnet, link["addresses"])})
    taken: set[int] = set()
    for link in sorted(links, key=lambda each: each["name"]):
        shared = [address for address in link["addresses"] if rails[addresses.subnet(address)] > 1]
        if not shared or link["name"] in ruled:
            continue
        # From the name, so that adding a rail renumbers no other.
        table = FIRST_TABLE + zlib.crc32(link["name"].encode()) % TABLES
        while table in taken:
            table += 1
        taken.add(table)
        for address in shared:
            routes = [
                route
                for route in link["routes"]
                if (":" in route["to"], route["table"]) == (":" in address, MAIN_TABLE)
            ]
            direct: Route = {"to": addresses.subnet(address), "via": None, "metric": ROUTE_METRIC}
            copies = (route | {"table": table} for route in [direct, *(r for r in routes if r["via"])])
            link["routes"] += [route for route in copies if route not in link["routes"]]
            link["rules"].append({"from": address.partition("/")[0], "table": table, "priority": table})
            if ":" not in address:
                link["sysctl"] = dict(RAIL_SYSCTL)
