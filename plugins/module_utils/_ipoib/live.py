# SPDX-License-Identifier: GPL-3.0-or-later
"""IPoIB links as the kernel has them, and how they differ from a wanted link."""

import socket
import struct
from typing import Dict, List, NamedTuple, Optional

from .._facts import interfaces, netlink
from .._facts.types import Interface
from .._system.host import Host
from .types import Link, Route

RTM_GETROUTE = 26
RTA_DST, RTA_OIF, RTA_GATEWAY, RTA_PRIORITY, RTA_PREFSRC, RTA_TABLE = 1, 4, 5, 6, 7, 15
FRA_PRIORITY, FRA_TABLE = 6, 15
PROTOCOLS_OF_PEOPLE = (3, 4)  # boot and static; not the kernel's own, a router's or DHCP's
PERMANENT = 0x80
SCOPE_LINK = 253
FAMILIES = (socket.AF_INET, socket.AF_INET6)
SYSCTLS = ("arp_announce", "arp_filter", "arp_ignore", "rp_filter")


def read(host: Host, found: Optional[List[Interface]] = None) -> Dict[str, Link]:
    """By name. `found` is `interfaces` of the facts, where those have just been read."""
    found = interfaces.collect(host, []) if found is None else found
    links = {each["index"] or 0: _link(host, each) for each in found}
    if links and host.live:
        for each in links.values():
            each["addresses"] = []
        _add_addresses(links)
        _add_routes(links)
        _add_rules(links)
    return {each["name"]: each for each in links.values()}


def _link(host: Host, interface: Interface) -> Link:
    name = interface["name"]
    bonding = f"/sys/class/net/{name}/bonding/"
    return Link(
        name=name, parent=interface["parent"], master=interface["master"], mode=interface["mode"], mtu=interface["mtu"],
        up=interface["up"], carrier=interface["carrier"], leases=[], routes=[], rules=[],
        pkey=interface["pkey"] if interface["parent"] else None,
        members=interface["bond_members"] or [],
        primary=host.value(bonding + "primary"),
        bond_mode=(host.value(bonding + "mode") or "").partition(" ")[0] or None,
        addresses=list(interface["addresses"] or []),
        sysctl={key: host.value(f"/proc/sys/net/ipv4/conf/{name}/{key}") for key in SYSCTLS},
    )  # fmt: skip


def _number(attributes: netlink.Attributes, key: int, default: int = 0) -> int:
    return int(struct.unpack("=I", attributes[key])[0]) if key in attributes else default


def _add_addresses(links: Dict[int, Link]) -> None:
    for head, attributes in netlink._dump(netlink.RTM_GETADDR, 8) or []:
        family, length, flags, scope, index = struct.unpack("=BBBBI", head)
        packed = attributes.get(netlink.IFA_LOCAL) or attributes.get(netlink.IFA_ADDRESS)
        if index in links and packed and family in FAMILIES and (family == socket.AF_INET or scope < SCOPE_LINK):
            text = f"{socket.inet_ntop(family, packed)}/{length}"
            (links[index]["addresses"] if flags & PERMANENT else links[index]["leases"]).append(text)


def _add_routes(links: Dict[int, Link]) -> None:
    for head, attributes in netlink._dump(RTM_GETROUTE, 12) or []:
        family, length, table, protocol = struct.unpack_from("=BBxxBB", head)
        link = links.get(_number(attributes, RTA_OIF))
        if link and family in FAMILIES and protocol in PROTOCOLS_OF_PEOPLE:
            target = attributes.get(RTA_DST) or bytes(4 if family == socket.AF_INET else 16)
            route: Route = {
                "to": f"{socket.inet_ntop(family, target)}/{length}",
                "via": socket.inet_ntop(family, attributes[RTA_GATEWAY]) if RTA_GATEWAY in attributes else None,
                "metric": _number(attributes, RTA_PRIORITY),
                "table": _number(attributes, RTA_TABLE, table),
            }
            if RTA_PREFSRC in attributes:
                route["src"] = socket.inet_ntop(family, attributes[RTA_PREFSRC])
            link["routes"].append(route)


def _add_rules(links: Dict[int, Link]) -> None:
    """A rule belongs to the link whose address it selects."""
    owners = {address.partition("/")[0]: link for link in links.values() for address in link["addresses"]}
    for head, attributes in netlink._dump(netlink.RTM_GETRULE, 12) or []:
        if head[0] in FAMILIES and len(attributes.get(netlink.FRA_SRC, b"")) * 8 == head[2] > 0:
            source = socket.inet_ntop(head[0], attributes[netlink.FRA_SRC])
            if source in owners:
                table, priority = _number(attributes, FRA_TABLE, head[4]), _number(attributes, FRA_PRIORITY)
                owners[source]["rules"].append({"from": source, "table": table, "priority": priority})


class Difference(NamedTuple):
    """None is an absent value. `words` say the same in a message."""

    setting: str
    old: object
    new: object
    words: str


def _other(setting: str, old: object, new: object) -> List[Difference]:
    words = f"its {setting.replace('mtu', 'MTU')} is {old or 'none'}, not {new or 'none'}"
    return [Difference(setting, old, new, words)] if old != new else []


def _lacking(setting: str, values: List[str], word: str = "") -> List[Difference]:
    return [Difference(setting, None, value, f"it lacks the {setting} {word}{value}") for value in values]


def differences(want: Link, have: Optional[Link]) -> List[Difference]:
    """What `have` lacks. What others added to it, such as a floating address, is no difference."""
    if have is None:
        return [Difference("link", None, "up", "it does not exist")]
    found = [] if have["up"] else [Difference("link", "down", "up", "it is down")]
    found += _other("mode", have["mode"], want["mode"]) if have["mode"] and want["mode"] else []
    found += _other("mtu", have["mtu"], want["mtu"]) if have["mtu"] and want["mtu"] else []
    found += _other("bond", have["master"], want["master"])
    if want["members"]:
        if have["bond_mode"] != "active-backup":
            found.append(Difference("bond mode", have["bond_mode"], "active-backup", "it is not an active-backup bond"))
        found += _other("primary", have["primary"], want["primary"])
    found += _lacking("address", [each for each in want["addresses"] if each not in have["addresses"]])
    leased = any(":" not in each for each in have["leases"])
    if want["dhcp"] and have["carrier"] and not leased:
        found.append(Difference("address", None, "DHCP", "it has no DHCP lease"))
    if leased or not want["dhcp"]:
        found += _lacking("route", [each["to"] for each in want["routes"] if each not in have["routes"]], "to ")
    found += _lacking("rule", [each["from"] for each in want["rules"] if each not in have["rules"]], "for ")
    for key, value in sorted(want["sysctl"].items()):
        found += _other(key, have["sysctl"][key], value) if have["sysctl"][key] else []
    return found
