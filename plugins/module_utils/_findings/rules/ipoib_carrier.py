# SPDX-License-Identifier: GPL-3.0-or-later
"""An IPoIB interface that cannot carry traffic, and the first reason why."""

from typing import Iterator, List, Optional

from ..._facts.functions import DATA, is_bridge
from ..._facts.types import (
    Interface,
)
from ..finding import Found, Kind
from ..node import Node, Port, addresses
from .use_keys import way_round

FOLLOWS = ("ufm-interface-not-ready",)
PARTITION = 0x7FFF
USUAL_GROUP_GBPS = 10

MISSING = Kind(
    "ipoib-missing",
    "ipoib",
    "error",
    when="An interface in `ipoib_interfaces` does not exist, or is an NVSwitch bridge's.",
    cause="`ib_ipoib` is not loaded, the interface has another name, or nothing has created the child or bond.",
    fix="Run site.yml, or correct the name in `ipoib_interfaces`.",
    explains=FOLLOWS,
)
DOWN = Kind(
    "ipoib-down",
    "ipoib",
    "error",
    when="An interface in `ipoib_interfaces` is switched off. A warning for another that should start at boot.",
    cause="Somebody took the interface down, or the network service failed to bring it up.",
    fix="Run site.yml, or bring it up with the host's network service and read that service's log.",
    explains=FOLLOWS,
)
ZERO_GID = Kind(
    "ipoib-zero-gid",
    "ipoib",
    "error",
    when="The hardware address of an interface that is up holds no port GUID.",
    cause="The interface was made before its port had a GUID, or this virtual function was never given one.",
    fix="Reload `ib_ipoib`. For a virtual function, first set `node_guid` and `port_guid` with `ip link set` "
    "on the physical one.",
    explains=FOLLOWS,
)
KEY_MISSING = Kind(
    "pkey-missing",
    "ipoib",
    "error",
    when="An interface that is up uses a P_Key that its port does not hold.",
    cause="The subnet manager has not made this port a member of the partition.",
    fix="Add the host to the partition's `members` in `ib_partitions`, or its port GUID to the manager's partitions.",
    explains=FOLLOWS,
)
INDEX_ZERO = Kind(
    "pkey-index-zero",
    "ipoib",
    "error",
    when="A parent interface in use has no key, or a limited one, at index 0 of its port. A warning if it has carrier.",
    cause="A parent interface uses the key at index 0. With none it has no network; "
    "with a limited one it reaches full members only.",
    fix="Make the port a full member of the default partition (`Default=0x7fff,ipoib : ALL=full;`), "
    "or move the address to a child interface of its own partition.",
    explains=(*FOLLOWS, "verbs-default-key-unusable"),
)
NO_CARRIER = Kind(
    "ipoib-no-carrier",
    "ipoib",
    "error",
    when="An interface is up on an ACTIVE port and has no carrier. A warning if nothing uses it.",
    cause="It could not join its partition's broadcast group: the partition lacks the `ipoib` flag, "
    "or the group's MTU or rate is above the port's.",
    fix="Check the partition's `mtu` in `ib_partitions`, or `ipoib`, `mtu` and `rate` in the manager's "
    "partitions.conf. The manager's log names a refused join.",
    explains=FOLLOWS,
)
UNKNOWN = Kind(
    "ipoib-not-checked",
    "ipoib",
    "warning",
    when="The carrier of an interface that is up and in use cannot be read.",
    cause="The interface went away during the look, or the capture leaves its state out.",
    fix="Look at it with `ip link`, and run the doctor again.",
)
ON_A_BRIDGE = "The interface is one of the bridge that manages NVLink switches, which is not on the fabric."
RENAME = "Name the interface of a fabric port in `ipoib_interfaces`, or select the port by `guid`, `pci` or `adapter`."


def check(node: Node) -> Iterator[Found]:
    for name in node.expect.interfaces:
        declared = node.interface(name)
        if declared and is_bridge(node.devices, declared["device"]):
            evidence = f"that name belongs to {declared['device']}"
            yield MISSING.found(name, evidence, cause=ON_A_BRIDGE, fix=RENAME)
        elif declared is None:
            present = ", ".join(each["name"] for each in node.interfaces) or "no IPoIB interface"
            yield MISSING.found(name, f"the host has {present}")
    for interface in node.interfaces:
        ports = node.ports_of(interface)
        # Without an ACTIVE InfiniBand port the fault, if it is one, lies lower.
        if not ports or any(port.active and port.function in DATA for port in ports):
            yield from _first_fault(node, interface, ports)


def _first_fault(node: Node, interface: Interface, ports: List[Port]) -> Iterator[Found]:
    name, names = interface["name"], [port.name for port in ports]
    master = node.interface(interface.get("master"))
    declared = name in node.expect.interfaces or (master and master["name"] in node.expect.interfaces)
    addressed = bool(addresses(interface) or (master and addresses(master)))
    used = declared or addressed or interface.get("addresses") is None
    severity = "error" if used else "warning"
    parent = node.interface(interface.get("parent"))

    if interface.get("up") is False:
        saved = [profile["file"] for profile in interface.get("saved") or [] if profile["addresses"]]
        if (declared or saved) and not (parent and parent["up"] is False and parent["name"] in node.expect.interfaces):
            evidence = "it is administratively down" + "".join(f", though {file} starts it" for file in saved[:1])
            yield DOWN.found(name, evidence, severity="error" if declared else "warning", ports=names)
        return
    members = interface.get("bond_members")
    if members:
        # Each member reports its own fault.
        if any(each["name"] in members and each["carrier"] is False for each in node.interfaces):
            return
    elif _lacks_guid(interface):
        yield ZERO_GID.found(name, f"its address is {interface['hardware_address']}", severity=severity, ports=names)
        return
    elif not addressed and any(each.get("parent") == name and each["carrier"] for each in node.interfaces):
        # It is up only to carry its children.
        return
    else:
        fault = _key_fault(interface, ports[0], severity, addressed) if ports else None
        if fault:
            yield fault
            return
    if interface.get("carrier") is False:
        slow = [port.facts["rate_gbps"] for port in ports if 0 < (port.facts["rate_gbps"] or 0) < USUAL_GROUP_GBPS]
        hint = f"; its port runs at {slow[0]} Gb/s, and the group usually needs {USUAL_GROUP_GBPS}" if slow else ""
        yield NO_CARRIER.found(name, f"it is up with no carrier{hint}", severity=severity, ports=names)
    elif interface.get("carrier") is None and interface.get("up") and used:
        yield UNKNOWN.found(name, "its carrier could not be read", ports=names)


def _lacks_guid(interface: Interface) -> bool:
    return (interface.get("hardware_address") or "").endswith(":00" * 8)


def _key_fault(interface: Interface, port: Port, severity: str, addressed: bool) -> Optional[Found]:
    table = port.facts["pkey_table"]
    if table is None:
        return None
    name = interface["name"]
    first = next((entry for entry in table if entry["index"] == 0), None)
    if not interface.get("parent"):
        if first is None:
            evidence = f"index 0 of {port.name} is empty{way_round(table)}"
            return INDEX_ZERO.found(name, evidence, severity=severity, ports=[port.name])
        is_parent_key = _partition(first["pkey"]) == _partition(interface.get("pkey") or first["pkey"])
        if is_parent_key and first["membership"] == "limited" and (addressed or not interface.get("carrier")):
            evidence = f"index 0 of {port.name} holds {first['pkey']}, a limited membership{way_round(table)}"
            grade = "warning" if interface.get("carrier") else severity
            return INDEX_ZERO.found(name, evidence, severity=grade, ports=[port.name])
    if interface["pkey"] and _partition(interface["pkey"]) not in (_partition(entry["pkey"]) for entry in table):
        held = ", ".join(entry["pkey"] for entry in table) or "no key"
        evidence = f"it uses {interface['pkey']}; {port.name} holds {held}"
        return KEY_MISSING.found(name, evidence, severity=severity, ports=[port.name])
    return None


def _partition(pkey: str) -> int:
    return int(pkey, 16) & PARTITION
