# SPDX-License-Identifier: GPL-3.0-or-later
"""Parse one entry of `ipoib_interfaces`."""

from __future__ import annotations

import re
from typing import Any, Literal, cast

from .._core import values
from .._core.inputs import Inputs
from .._core.published import Interface, Selector
from .._core.values import Invalid, Parser
from .._subnet.partitions import doubt
from . import addresses, routing
from .entry import Entry

KEYS = (
    "name", "address", "network", "address6", "network6", "address_from", "offset", "dhcp", "mode", "mtu",
    "pkey", "parent", "members", "primary", "routes", "guid", "pci", "adapter", "port",
    "addresses", "rules", "dns", "dns_search", "zone",
)  # fmt: skip
LARGEST_MTU = {"datagram": 4092, "connected": 65520}
SMALLEST_IPV6_MTU = 1280
FULL = 0x8000
CHILD = re.compile(r"(.+)\.([89a-f][0-9a-f]{3})")
DATAGRAM_REMEDY = "Use mtu: 2044 or 4092, or add mode: connected if the driver has it (ConnectX-4 and later do not)"


def blank(name: str, label: str) -> Interface:
    """An interface that is up, with no address. A child's name gives its parent and key."""
    child = CHILD.fullmatch(name)
    return Interface(
        name=name, label=label, implied=True, parent=child and child[1], pkey=child and f"0x{child[2]}", members=[],
        address=None, address6=None, dhcp=False, routes=[], mode=None, mtu=None, primary=None, master=None, select=None,
        addresses=[], bare=False, open_mode=False, open_metrics=[], rules=None, dns=None, dns_search=None, zone=None,
        doubt=None,
    )  # fmt: skip


def interface_name(value: Any) -> str:
    name = values.name(15)(value)
    if name in ("all", "default", "lo") or not name[0].isalpha():
        raise Invalid("the kernel or its tools would misread that name", "Start it with a letter, like ib0")
    return name


def _pci(value: Any) -> str:
    found = re.fullmatch(r"([0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]", str(value).strip().lower())
    if not found:
        raise Invalid("it is not a PCI address", 'Write it in quotes, like "0000:3b:00.0"')
    return found[0] if found[1] else f"0000:{found[0]}"


def too_large(mtu: int | None, mode: str | None) -> bool:
    return bool(mtu and mode and mtu > LARGEST_MTU[mode])


def parse(inputs: Inputs, label: str, raw: Any) -> Interface | None:
    """None if it has no usable name. A bare name stands for an entry with nothing else."""
    given = inputs.check(label, {"name": raw} if isinstance(raw, str) else raw, values.mapping(KEYS))
    if given is None:
        return None
    entry = Entry(inputs, label, given)
    name = _name(entry)
    item: Interface = {**blank(name or "", label), "implied": False}
    if "name" not in entry.given:
        item["doubt"] = doubt(f"{label}.pkey", entry.given.get("pkey"))
    item["mode"] = entry.get("mode", values.choice(*LARGEST_MTU))
    item["mtu"] = entry.get("mtu", values.integer(68, 65520))
    if too_large(item["mtu"], item["mode"]):
        entry.refuse("mtu", "datagram mode carries at most 4092 bytes", DATAGRAM_REMEDY)
    _addresses(entry, item)
    _bond(entry, item)
    _select(entry, item)
    routes = enumerate(values.sequence(entry.given.get("routes")))
    item["routes"] = list(
        filter(None, [routing.route(inputs, f"{label}.routes[{n}]", each, item) for n, each in routes])
    )
    if "rules" in entry.given:
        rules = enumerate(values.sequence(entry.given["rules"]))
        item["rules"] = list(
            filter(None, [routing.rule(inputs, f"{label}.rules[{n}]", each, item) for n, each in rules])
        )
    item["dns"] = entry.get("dns", values.list_of(addresses.gateway))
    item["dns_search"] = entry.get("dns_search", values.list_of(addresses.domain))
    item["zone"] = entry.get("zone", values.name(64))
    return item if name else None


def _name(entry: Entry) -> str | None:
    name, parent = entry.get("name", interface_name), entry.get("parent", interface_name)
    pkey = entry.get("pkey", values.pkey)
    if any(key in entry.given and not value for key, value in (("name", name), ("parent", parent), ("pkey", pkey))):
        return None
    spelt = re.fullmatch(r"(.+)\.([0-9a-fA-F]{4})", name or "")
    if spelt:
        parent, pkey = parent or spelt[1], pkey or int(spelt[2], 16)
    if parent and pkey and pkey != FULL:
        child = f"{parent}.{pkey | FULL:04x}"
        if "." in parent or len(parent) > 10:
            reason = "a child cannot have children" if "." in parent else "the child's name would pass 15 characters"
            remedy = "Name a port of at most 10 characters; guid or pci gives a port a shorter name"
            entry.inputs.refuse(f"{entry.label}.parent", parent, reason, remedy)
        elif name and not (spelt and spelt[1] == parent and int(spelt[2], 16) | FULL == pkey | FULL):
            reason = f"the child of {parent} with key {pkey:#06x} is named {child} on every backend"
            unsure = values.pkey_doubt(entry.given.get("pkey"))
            reason += f", and {unsure.reason}" if unsure else ""
            entry.refuse("name", reason, f'Write name: {child} or leave it out; give pkey with its 0x, like "0x8010"')
        else:
            return child
    elif parent or pkey:
        entry.refuse("pkey" if parent else "parent", "a child needs both pkey and parent", "Add it")
    elif not name:
        entry.refuse("name", "every interface needs a name", "Add one, like name: ib0")
    elif "." in name:
        entry.refuse("name", "only a child has a dot in its name", "Leave the dot out, or name a child like ib0.8010")
    else:
        return str(name)
    return None


def _addresses(entry: Entry, item: Interface) -> None:
    word = str(entry.given.get("address", "")).strip().lower()
    if word in ("dhcp", "none"):
        del entry.given["address"]
    item["dhcp"] = bool(entry.get("dhcp", values.boolean)) or word == "dhcp"
    item["bare"] = word == "none"
    source = entry.get("address_from", values.choice("management", "hostname"))
    offset = entry.get("offset", values.integer())
    if not entry.given.keys() & {"network", "network6", "addresses"}:
        for key in sorted(entry.given.keys() & {"address_from", "offset"}):
            entry.refuse(key, "it works only with network", "Add network, or take it out")

    def derived(value: Any) -> str:
        inputs = entry.inputs
        network = addresses.network(value)
        return addresses.derive(
            network, source or "management", offset or 0, inputs.host, inputs.common["management_address"]
        )

    for key in ("address", "network", "address6", "network6"):
        if key.startswith("network") and "address_from" in entry.given and not source:
            continue
        found = entry.get(key, addresses.address if key.startswith("address") else derived)
        slot: Literal["address", "address6"] = "address6" if ":" in (found or "") else "address"
        if not found:
            continue
        if key.endswith("6") and slot == "address":
            entry.refuse(key, "it is not IPv6", f"Write it as {key[:-1]}")
        elif item[slot] or (item["dhcp"] and slot == "address"):
            entry.refuse(key, "the interface has its address already", "Give only one of address, network and dhcp")
        else:
            item[slot] = found
    _further(entry, item, source or "management", offset or 0)
    if item["address6"] and (item["mtu"] or SMALLEST_IPV6_MTU) < SMALLEST_IPV6_MTU:
        entry.refuse("mtu", "IPv6 needs 1280 bytes", "Raise it")


def _further(entry: Entry, item: Interface, source: str, offset: int) -> None:
    """Each is an address, or a network that may have its own address_from and offset."""

    def parse_one(value: Any) -> str:
        if not isinstance(value, dict):
            return addresses.address(value)
        given = values.mapping(("network", "address_from", "offset"))(value)
        origin = values.choice("management", "hostname")(given.get("address_from") or source)
        network, shift = addresses.network(given.get("network")), values.integer()(given.get("offset", offset))
        return addresses.derive(network, origin, shift, entry.inputs.host, entry.inputs.common["management_address"])

    for address in entry.get("addresses", values.list_of(parse_one)) or ():
        slot: Literal["address", "address6"] = "address6" if ":" in address else "address"
        if addresses.ip(address) in map(addresses.ip, addresses.of(item)):
            entry.refuse("addresses", f"{addresses.ip(address)} is given twice", "Keep one")
        elif item[slot] or (item["dhcp"] and slot == "address"):
            item["addresses"].append(address)
        else:
            item[slot] = address


def _bond(entry: Entry, item: Interface) -> None:
    item["members"] = entry.get("members", values.list_of(interface_name)) or []
    item["primary"] = entry.get("primary", interface_name)
    if item["members"] and (item["parent"] or item["name"] in item["members"]):
        entry.refuse("members", "a bond is neither a child nor its own member", "Give the bond a name like bond0")
        item["members"] = []
    elif item["primary"] and item["primary"] not in item["members"]:
        entry.refuse("primary", "it is not among members", "Name one of the bond's members")
    for member in (name for name in item["members"] if "." in name and not CHILD.fullmatch(name)):
        entry.refuse("members", f"{member} is not the name of a child", "Write a child like ib0.8010")


def _select(entry: Entry, item: Interface) -> None:
    parsers: dict[str, Parser[object]] = {
        "guid": values.guid,
        "pci": _pci,
        "adapter": values.name(64),
        "port": values.integer(1, 254),
    }
    select = {key: value for key, parser in parsers.items() if (value := entry.get(key, parser))}
    ways = [key for key in ("guid", "pci", "adapter") if key in entry.given]
    if len(ways) > 1:
        entry.refuse(ways[1], f"{ways[0]} selects the port already", "Give only one of guid, pci and adapter")
    elif "port" in select and ways in ([], ["guid"]):
        entry.refuse("port", "it works only with pci or adapter", "Add one of them, or take it out")
    elif ways and (item["parent"] or item["members"]):
        entry.refuse(ways[0], "a child or a bond has no port of its own", "Move it to the parent or the member")
    elif ways and ways[0] in select:
        item["select"] = cast(Selector, select)
