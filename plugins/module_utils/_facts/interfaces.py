# SPDX-License-Identifier: GPL-3.0-or-later
"""IPoIB interfaces, their children and bonds, each tied to its port."""

import re
from typing import List, Optional, Tuple

from .._system.host import Host
from . import functions, netlink, saved
from .attributes import guid, integer, key, link_name, natural, pci_address
from .types import Device, Interface, Port

CLASS = "/sys/class/net/"
INFINIBAND = "32"
IFF_UP = 0x1
CONNECTED_CAPABLE = 0x80
SOS_ADDRESSES = "/sos_commands/networking/ip_-o_addr"
SOS_RULES = "/sos_commands/networking/ip_-4_rule"


def collect(host: Host, devices: List[Device]) -> List[Interface]:
    names = [name for name in host.listdir(CLASS) if host.value(CLASS + name + "/type") == INFINIBAND]
    interfaces = [interface(host, name) for name in sorted(names, key=natural)]
    if not interfaces:
        return []
    by_index = {each["index"]: each["name"] for each in interfaces}
    profiles = saved.collect(host)
    for each in interfaces:
        link = integer(host.value(CLASS + each["name"] + "/iflink"))
        if each["parent"] is None and link is not None and link != each["index"]:
            each["parent"] = by_index.get(link)
        each["saved"] = profiles.get(each["name"], [])
    tie_to_ports(host, interfaces, devices)
    (_add_from_kernel if host.live else _add_from_sosreport)(host, interfaces)
    return interfaces


def tie_to_ports(host: Host, interfaces: List[Interface], devices: List[Device]) -> None:
    """Give each interface its `device` and `port`, and each port its `netdevs`."""
    ports = [
        (device, port)
        for device, port in functions.pairs(devices)
        if port["function"] in (*functions.DATA, functions.NVSWITCH) or port["kind"] == "omnipath"
    ]
    for each in interfaces:
        device, port = _find_port(host, each, ports)
        if device and port:
            each["device"], each["port"] = device["name"], port["number"]
            port["netdevs"].append(each["name"])


def interface(host: Host, name: str) -> Interface:
    directory = CLASS + name + "/"
    members = (host.value(directory + "bonding/slaves") or "").split() if host.isdir(directory + "bonding") else None
    address = host.value(directory + "address")
    abilities = integer("0x" + address[:2]) if address else None
    flags = integer(host.value(directory + "flags"))
    carrier = integer(host.value(directory + "carrier"))
    # Bytes 8 and 9 of the broadcast address hold the key, also where there is no pkey file.
    broadcast_key = "0x" + "".join((host.value(directory + "broadcast") or "").split(":")[8:10])
    return {
        "name": name,
        "index": integer(host.value(directory + "ifindex")),
        "device": None,
        "port": None,
        "parent": host.value(directory + "parent"),
        "master": link_name(host, directory + "master"),
        "bond_members": members,
        "mode": host.value(directory + "mode"),
        "connected_capable": None if abilities is None else bool(abilities & CONNECTED_CAPABLE),
        "mtu": integer(host.value(directory + "mtu")),
        "pkey": key(integer(host.value(directory + "pkey") or broadcast_key)),
        "up": None if flags is None else bool(flags & IFF_UP),
        "carrier": None if carrier is None else bool(carrier),
        "hardware_address": address,
        "addresses": None,
        "arp_ignore": ip_setting(host, name, "arp_ignore"),
        "arp_filter": ip_setting(host, name, "arp_filter"),
        "saved": [],
    }


def assigned(interface: Interface) -> List[str]:
    """The addresses that somebody gave it: no link-local ones."""
    return [each for each in interface.get("addresses") or [] if not each.startswith(("fe80:", "169.254."))]


def ip_setting(host: Host, name: str, setting: str) -> Optional[int]:
    """The kernel uses the greater of the interface's value and that of "all"."""
    values = [integer(host.value(f"/proc/sys/net/ipv4/conf/{each}/{setting}")) for each in (name, "all")]
    return None if values[0] is None else max(value or 0 for value in values)


def rule_sources(host: Host) -> Optional[List[str]]:
    """The IPv4 sources that have a routing rule of their own."""
    if host.live:
        return netlink.rule_sources()
    listing = host.read(SOS_RULES) or host.read(SOS_RULES + "_list")
    return None if listing is None else re.findall(r"\bfrom ([0-9.]{7,}(?:/[0-9]+)?)", listing)


def _find_port(
    host: Host, interface: Interface, ports: List[functions.Pair]
) -> Tuple[Optional[Device], Optional[Port]]:
    """By the GUID in the address; failing that by PCI function and port number, as for a GUID that is still zero."""
    if interface["bond_members"] is not None:
        return None, None
    directory = CLASS + (interface["parent"] or interface["name"])
    pci = pci_address(host, directory)
    number = 1 + max(integer(host.value(directory + "/dev_port")) or 0, _old_port_index(host, directory))
    wanted = guid(interface["hardware_address"])
    by_guid = [(d, p) for d, p in ports if wanted and p["guid"] == wanted]
    by_position = [(d, p) for d, p in by_guid or ports if pci and d["pci"] == pci and p["number"] == number]
    return (by_position or by_guid or [(None, None)])[0]  # type: ignore[list-item]


def _old_port_index(host: Host, directory: str) -> int:
    """Old kernels fill only dev_id. New ones log a notice when it is read on a later port."""
    if integer(host.value(directory + "/dev_port")):
        return 0
    return integer(host.value(directory + "/dev_id")) or 0


def _add_from_kernel(host: Host, interfaces: List[Interface]) -> None:
    addresses = netlink.addresses()
    modes = netlink.ipoib_modes() if any(each["parent"] and not each["mode"] for each in interfaces) else {}
    for interface in interfaces:
        interface["addresses"] = None if addresses is None else addresses.get(interface["index"] or 0, [])
        interface["mode"] = interface["mode"] or modes.get(interface["index"] or 0)


def _add_from_sosreport(host: Host, interfaces: List[Interface]) -> None:
    listing = host.read(SOS_ADDRESSES)
    if listing is not None:
        rows = re.findall(r"^\d+: (\S+)\s+inet6? (\S+/\d+)", listing, re.M)
        for interface in interfaces:
            interface["addresses"] = [address for name, address in rows if name == interface["name"]]
