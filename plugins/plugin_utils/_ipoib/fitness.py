# SPDX-License-Identifier: GPL-3.0-or-later
"""Refuse what this host cannot do, before anything on it changes."""

from __future__ import annotations

import re

from ...module_utils._facts.functions import is_bridge
from ...module_utils._ipoib.types import Link, Links
from .._core.published import Interface
from .._core.refusals import HIDDEN
from . import ports
from .claims import Claim
from .types import Context

DHCP_SINCE = 247
DHCP_CLIENTS = {"ifupdown": ("networkctl", "systemd-networkd"), "network-scripts": ("dhclient", "dhclient")}


def current_names(context: Context) -> dict[str, str]:
    """Each entry's name today: another than its own if it selects a port that is yet to be renamed."""
    current: dict[str, str] = {}
    for item in context.settings["ipoib"]["interfaces"]:
        interface = ports.interface_of(item, context.facts)
        current[item["name"]] = interface["name"] if interface else item["name"]
    return current


def check(context: Context, records: Links, current: dict[str, str], claims: list[Claim]) -> None:
    items = context.settings["ipoib"]["interfaces"]
    by_name = {item["name"]: item for item in items}
    for item in items:
        if item["implied"] and not item["parent"] and not item["master"]:
            _check_unlisted_parent(context, item, claims)
        link = records[item["name"]]
        if item["doubt"] and item["name"] not in context.probe["state"]["links"]:
            context.refuse(*item["doubt"])
        _check_keys(context, item, link)
        if not context.common["activate"]:
            continue
        _check_name(context, item, current)
        if not item["parent"] and not item["members"]:
            _check_present(context, item)
        if link["mode"] == "connected" and not item["members"]:
            _check_connected(context, by_name.get(item["master"] or "", item), by_name.get(item["parent"] or "", item))
        if link["dhcp"] and link["driver"] in DHCP_CLIENTS:
            _check_dhcp(context, item, str(link["driver"]))
    if items and context.common["activate"] and context.final and "ip" not in context.probe["programs"]:
        context.refuse("ipoib_interfaces", list(by_name), "the host lacks the ip command", "Install iproute2")


def _check_keys(context: Context, item: Interface, link: Link) -> None:
    """Those that not every backend has."""
    driver, names = str(link["driver"]), link.get("dns", []) + link.get("dns_search", [])
    if "zone" in link and not (driver.endswith("networkmanager") or driver in ("network-scripts", "wicked")):
        remedy = f"Take it out, and run firewall-cmd --permanent --zone={link['zone']} --add-interface={link['name']}"
        context.refuse(f"{item['label']}.zone", link["zone"], f"{driver} knows no firewall zones", remedy)
    systemd = re.search(r"[0-9]{3}", " ".join(context.packages.get("systemd", ())))
    # A distribution may have brought the fix to an older release.
    leased = item["name"] in context.probe["live"] and context.probe["live"][item["name"]]["leases"]
    if (
        link["dhcp"]
        and driver.endswith(("networkd", "ifupdown"))
        and systemd
        and int(systemd[0]) < DHCP_SINCE
        and not leased
    ):
        remedy = f"Give it network or address, use ipoib_backend: networkmanager, or update to systemd {DHCP_SINCE}"
        context.refuse(
            f"{item['label']}.dhcp", True, f"the networkd of systemd {systemd[0]} has no DHCP on IPoIB", remedy
        )
    if names and driver == "wicked":
        remedy = "Take it out, and use NETCONFIG_DNS_STATIC_SERVERS in /etc/sysconfig/network/config"
        context.refuse(f"{item['label']}.dns", names, "the role sets no name servers under wicked", remedy)


def check_removals(context: Context, records: Links) -> None:
    """A variable that is misspelt, or missing, must take nothing away."""
    own = context.settings["ipoib"]
    for name, link in context.probe["state"]["links"].items():
        shrinks = name not in records or not {*link["addresses"]} <= {*records[name]["addresses"]}
        if shrinks and own["near_miss"]:
            reason = f"it looks like a misspelling, and without it {name} would be removed or lose an address"
            context.refuse(own["near_miss"], HIDDEN, reason, "Correct its name, or give it one that is less like ours")
        elif shrinks and not own["listed"] and not link["parent"] and link["addresses"]:
            reason = f"{name} would lose the address that an earlier run gave it"
            context.refuse("ipoib_interfaces", None, reason, "List it again, or write ipoib_interfaces: []")


def _check_unlisted_parent(context: Context, item: Interface, claims: list[Claim]) -> None:
    """Taking it over would strip it of an address that the inventory never mentioned."""
    name = item["name"]
    have = context.probe["live"].get(name)
    stored = context.probe["state"]["links"]
    addressed = name not in stored and have and (have["addresses"] or have["leases"])
    if addressed or any(claim.owner == name and not claim.pattern for claim in claims):
        reason = f"{name} has settings of its own and is not in ipoib_interfaces"
        context.refuse(f"{item['label']}.parent", name, reason, "List it too, with the address that it should keep")


def _check_name(context: Context, item: Interface, current: dict[str, str]) -> None:
    name, label = item["name"], f"{item['label']}.name"
    have = context.probe["live"].get(name)
    if list(current.values()).count(current[name]) > 1 and item["select"]:
        context.refuse(label, name, f"another entry means the port of {current[name]} too", "List each port once")
    elif name in context.probe["netdevs"] and (current[name] != name or not (have or item["members"])):
        reason = "another interface of this host has that name" if have else "it is not an InfiniBand interface"
        context.refuse(
            label, name, reason, f"Choose another name. IPoIB has {ports.inventory_of(context.facts) or 'none'}"
        )
    elif item["members"] and name in context.probe["netdevs"] and name not in context.probe["state"]["links"]:
        if not have or not have["bond_mode"]:
            context.refuse(label, name, "another interface of this host has that name", "Choose another for the bond")
    elif have and have["bond_mode"] and not item["members"]:
        context.refuse(label, name, "it is a bond", f"Add members: [{', '.join(have['members'])}]")
    for twin in context.probe["live"].values() if item["parent"] and not have else ():
        if (twin["parent"], twin["pkey"]) == (item["parent"], item["pkey"]):
            reason = f"{twin['name']} is that partition's interface on {item['parent']} already"
            context.refuse(
                label, name, reason, "Leave it out, with interfaces: false on a partition, or delete that one"
            )
    if have and have["master"] and have["master"] not in (*current, *context.probe["state"]["links"]):
        reason = f"it is a member of {have['master']}, which is not in ipoib_interfaces"
        context.refuse(label, name, reason, "List the bond with its members")


def _check_present(context: Context, item: Interface) -> None:
    has, found = ports.inventory_of(context.facts), ports.interface_of(item, context.facts)
    if found and is_bridge(context.facts["devices"], found["device"]):
        reason = f"it belongs to {found['device']}, which manages NVLink switches and is not on the fabric"
        context.refuse(f"{item['label']}.name", item["name"], reason, f"Name a fabric port's. The host has {has}")
    elif item["select"] and len(ports.selected(item["select"], context.facts)) > 1:
        context.refuse(f"{item['label']}.port", None, "the adapter has several ports", f"Say which. The host has {has}")
    elif context.final and not found:
        key = next(iter(item["select"] or ["name"]))
        reason = f"the host has no such interface; it has {has or 'no IPoIB interface at all'}"
        remedy = "Name one of those, or select a port by guid, pci, or adapter and port"
        if not has:
            remedy = "Run the ofed role to load the driver and ib_ipoib; ibstack.infiniband.doctor names other causes"
        context.refuse(
            item["label"] + ("" if item["implied"] else f".{key}"), item["select"] or item["name"], reason, remedy
        )


def _check_connected(context: Context, item: Interface, port_item: Interface) -> None:
    interface = ports.interface_of(port_item, context.facts)
    if context.final and interface and interface["connected_capable"] is False:
        remedy = "Use mode: datagram, with mtu: 2044 or 4092"
        if context.probe["enhanced_switch"]:
            remedy += "; or put `options ib_ipoib ipoib_enhanced=0` in /etc/modprobe.d and reload the driver"
        reason = f"the driver of {interface['name']} has no connected mode, as is usual from ConnectX-4 on"
        context.refuse(f"{item['label']}.mode", "connected", reason, remedy)


def _check_dhcp(context: Context, item: Interface, driver: str) -> None:
    program, package = DHCP_CLIENTS[driver]
    dormant = context.probe["networkd_files"] if "systemd-networkd" not in context.probe["units"]["active"] else []
    if program not in context.probe["programs"]:
        context.refuse(f"{item['label']}.dhcp", True, f"{driver} needs {package} for DHCP on IPoIB", "Install it")
    elif driver == "ifupdown" and dormant:
        reason = f"the lease needs systemd-networkd, which would also apply {', '.join(dormant)}"
        context.refuse(f"{item['label']}.dhcp", True, reason, "Move that away, or start systemd-networkd yourself")
