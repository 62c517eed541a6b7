# SPDX-License-Identifier: GPL-3.0-or-later
"""Fill in facts from the command output in a sosreport, which copies next to nothing of /sys/class/infiniband."""

import re
from typing import Dict, List, Optional, Tuple

from .._pkg.database import Packages, installed
from .._system.host import Host
from . import captured, devices, hardware, interfaces, pci, saved
from .attributes import guid, integer, key, leading_number
from .collect import collect
from .error_counters import SYSFS_NAMES
from .types import Adapter, Device, Facts, Interface, Port

COMMANDS = "/sos_commands/"
PHYSICAL_STATES = {"PhyTest": "Phy Test", "???": None}
STATES = {"Down": "DOWN", "Initializing": "INIT", "Armed": "ARMED", "Active": "ACTIVE"}


def read(host: Host) -> Facts:
    """The facts of any host or copy of one. Whatever a copy of sysfs gives stays."""
    if not host.live and host.exists(captured.FILE):
        return captured.complete(host, collect(host, None))
    if host.live or not (host.isdir(COMMANDS + "infiniband") or host.isdir("/sos_logs")):
        return collect(host, installed(host))
    facts = collect(host, installed(host) or _packages(host))
    if not any(port["state"] for device in facts["devices"] for port in device["ports"]):
        listing = _output(host, "infiniband/ibstat")
        facts["devices"] = [_device(host, name, text) for name, text in _blocks(r"^CA '(.+)'$", listing)]
        facts["devices_known"] = bool(facts["devices"]) or facts["modules"]["ib_core"] is False
        facts["devices_known"] |= listing == "" and host.exists(COMMANDS + "infiniband/ibstat")
        facts["adapters"] = facts["adapters"] or _adapters(host, bool(facts["devices"]))
        hardware.join(host, facts["devices"], facts["adapters"], set())
    if not facts["interfaces"]:
        facts["interfaces"] = _interfaces(host, facts["devices"])
    return facts


def _packages(host: Host) -> Optional[Packages]:
    debs = re.findall(r"^[ih]i +([^\s:]+)\S* +(\S+)", _output(host, "dpkg/dpkg_-l"), re.M)
    rpms = re.findall(r"^(\S+)-([^\s-]+-[^\s-]+)\.\w+(?:\s|$)", host.read("/installed-rpms") or "", re.M)
    found: Packages = {}
    for name, version in debs + rpms:
        found.setdefault(name, []).append(version)
    return found or None


def _output(host: Host, name: str) -> str:
    return (host.read(COMMANDS + name) or "").replace("\r", "")


def _blocks(heading: str, text: str) -> List[Tuple[str, str]]:
    parts = re.split(heading, text, flags=re.M)
    return list(zip(parts[1::2], parts[2::2]))


def _fields(text: str) -> Dict[str, str]:
    return dict(re.findall(r"^\s+([A-Za-z_ ]+):[ \t]+(\S.*?)\s*$", text, re.M))


def _first(pattern: str, text: str) -> Optional[str]:
    found = re.search(pattern, text, re.M)
    return found.group(1) if found else None


def _guid(text: Optional[str]) -> Optional[str]:
    return guid((text or "")[2:])


def _device(host: Host, name: str, text: str) -> Device:
    """The record of a device that has no files, with what ibstat says of it put in."""
    (device,) = devices.collect(host, [name])
    fixed_kind = devices.fixed_kind(name, None, None)
    fields = _fields(text)
    device["ports"] = [
        _port(host, name, int(number), _fields(lines), fixed_kind)
        for number, lines in _blocks(r"^\s+Port ([0-9]{1,3}):$", text)
    ]
    device = {
        **device,
        "kind": fixed_kind or devices.kind_of_ports(device["ports"]),
        "node_type": "CA",
        "model": fields.get("CA type"),
        "firmware": fields.get("Firmware version"),
        "node_guid": _guid(fields.get("Node GUID")),
        "system_image_guid": _guid(fields.get("System image GUID")),
    }
    return device


def _port(host: Host, device: str, number: int, fields: Dict[str, str], kind: Optional[str]) -> Port:
    link_layer = fields.get("Link layer")
    port = devices.port(host, device, number, kind or devices.kind_of_link(link_layer), {})
    devices.add_tables(host, device, port)
    physical, capabilities = fields.get("Physical state", "???"), integer(fields.get("Capability mask"))
    port = {
        **port,
        "link_layer": link_layer,
        "state": STATES.get(fields.get("State", "")),
        "physical_state": PHYSICAL_STATES.get(physical, physical),
        "rate_gbps": leading_number(fields.get("Rate")),
        "lid": integer(fields.get("Base lid")),
        "sm_lid": integer(fields.get("SM lid")),
        "lmc": integer(fields.get("LMC")),
        "is_sm": None if capabilities is None else bool(capabilities & devices.IS_SUBNET_MANAGER),
        "sm_disabled": None if capabilities is None else bool(capabilities & devices.MANAGER_DISABLED),
        "guid": _guid(fields.get("Port GUID")),
    }
    status = dict(_blocks(r"^Infiniband device ('.+' port \d+) status:$", _output(host, "infiniband/ibstatus")))
    rate = _fields(status.get(f"'{device}' port {number}", "")).get("rate")
    if rate:
        port = {**port, **devices.rate(rate, port["kind"])}

    options = f"_-C_{device}_-P_{number}"
    for name, value in re.findall(r"^(\w+):\.+([0-9]+)$", _output(host, "infiniband/perfquery" + options), re.M):
        if name in SYSFS_NAMES:
            port["counters"][SYSFS_NAMES[name]] = int(value)
    # sminfo also fails on a virtual function and under an M_Key, so its silence is only a doubt.
    asked = _output(host, "infiniband/sminfo" + options)
    if asked:
        answered = "SMINFO_MASTER" in asked
        reason = None if answered else "when the report was made, sminfo said: " + asked.strip().splitlines()[-1][:200]
        port["manager"] = {"answers": answered or None, "reason": reason}
    return port


def _adapters(host: Host, beside_devices: bool) -> List[Adapter]:
    """lspci does not say which function an RDMA device is. Beside any, it tells only of cards with no driver."""
    found: List[Adapter] = []
    for heading, text in _blocks(r"^([0-9a-f:]+\.[0-7] .*)$", _output(host, "pci/lspci_-nnvv")):
        numbers = re.match(r"(\S+) .*?\[([0-9a-f]{4})\]: .*\[([0-9a-f]{4}):([0-9a-f]{4})\]", heading)
        if numbers:
            address, pci_class, vendor, device = numbers.groups()
            if pci.is_adapter("0x" + pci_class, "0x" + vendor):
                address = address if address.count(":") == 2 else "0000:" + address
                adapter = pci.adapter(host, address, pci.BUS + address, "0x" + pci_class)
                driver = _first(r"Kernel driver in use: (\S+)", text)
                if not (beside_devices and (driver or "Virtual Function" in heading)):
                    found.append({**adapter, "vendor": "0x" + vendor, "device_id": "0x" + device, "driver": driver})
    return found


def _interfaces(host: Host, found: List[Device]) -> List[Interface]:
    listed = _blocks(r"^\d+: (\S+): (?=<)", _output(host, "networking/ip_-d_address"))
    records = [_interface(host, name, text) for name, text in listed if "link/infiniband" in text]
    profiles = saved.collect(host)
    for record in records:
        record["saved"] = profiles.get(record["name"], [])
        if record["bond_members"] is not None:
            record["bond_members"] = [each["name"] for each in records if each["master"] == record["name"]]
    interfaces.tie_to_ports(host, records, found)
    return records


def _interface(host: Host, heading: str, text: str) -> Interface:
    name, _at, parent = heading.partition("@")
    flags = (_first(r"\A<(.*?)>", text) or "").split(",")
    address = _first(r"link/infiniband ([0-9a-f:]{59})", text)
    broadcast = (_first(r" brd ([0-9a-f:]{59})", text) or "").split(":")
    record = interfaces.interface(host, name)
    record = {
        **record,
        "parent": parent or None,
        "master": _first(r" master (\S+)", text),
        "bond_members": [] if "MASTER" in flags else None,
        "mode": _first(r"ipoib pkey\s+\S+ mode\s+(\w+)", text),
        "connected_capable": bool(int(address[:2], 16) & interfaces.CONNECTED_CAPABLE) if address else None,
        "mtu": integer(_first(r" mtu (\d+)", text)),
        "pkey": key(integer("0x" + "".join(broadcast[8:10]))),
        "up": "UP" in flags,
        "carrier": "LOWER_UP" in flags if "UP" in flags else None,
        "hardware_address": address,
        "addresses": re.findall(r"^\s+inet6? (\S+/\d+)", text, re.M),
    }
    return record
