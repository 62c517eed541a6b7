# SPDX-License-Identifier: GPL-3.0-or-later
"""Watch ports come up and get their keys. The planner judges observed ports by the same rules."""

import time
from typing import Dict, List, Mapping, Optional, Sequence

from .._facts import devices, functions, hardware
from .._facts.types import Device, Port
from .._system.host import Host

# Port GUID to key to full, limited, any (either of those) or absent.
Expected = Mapping[str, Mapping[str, str]]

POLL = 0.5


class NamedPort(Port):
    """A port with a GUID, and what its device says of it. `name` is such as mlx5_0/1, and `id` is the GUID."""

    id: str
    device: str
    name: str


def of_facts(found: Sequence[Device]) -> List[NamedPort]:
    """The ports that carry InfiniBand traffic."""
    return [
        {
            **port,
            "id": port["guid"],
            "device": device["name"],
            "name": functions.place(device, port),
            "function": functions.function_of(device, port),
        }
        for device, port in functions.having(found, *functions.DATA)
        if port["guid"]
    ]


def read(host: Host, device: Optional[str] = None) -> List[NamedPort]:
    """With no counters, and with no keys for virtual functions."""
    found = of_facts(hardware.around(host, device) if device else hardware.read(host).devices)
    for port in found:
        if port["function"] != functions.VIRTUAL:
            devices.add_keys(host, port["device"], port)
    return found


def active(ports: List[NamedPort]) -> List[NamedPort]:
    return [port for port in ports if port["state"] == "ACTIVE"]


def unmanaged(ports: List[NamedPort]) -> List[NamedPort]:
    """The cabled ports of a host that has no active one. Which further ports must be up is for ib_health to say."""
    own = [port for port in ports if port["function"] == functions.FABRIC]
    # Why a guest's virtual function is DOWN is for ib_health to say too.
    own = own or [port for port in ports if port["state"] != "DOWN"]
    return [] if active(own) else [port for port in own if port["physical_state"] == "LinkUp"]


def wrong_keys(ports: List[NamedPort], expected: Expected) -> List[str]:
    """Empty as soon as one active port has the right table: the others may be on subnets that others manage."""
    judged = [port for port in active(ports) if port["id"] in expected and port["pkey_table"] is not None]
    faults = [_table_faults(port, expected[port["id"]]) for port in judged]
    return [line for lines in faults for line in lines] if all(faults) else []


def _table_faults(port: NamedPort, wanted: Mapping[str, str]) -> List[str]:
    held: Dict[str, List[str]] = {}
    for entry in port["pkey_table"] or ():
        held.setdefault(f"0x{int(entry['pkey'], 16) & 32767:04x}", []).append(entry["membership"])
    faults = []
    for key, membership in sorted(wanted.items()):
        if membership == "absent" and key in held:
            faults.append(f"{port['name']} has key {key}, though it is no member")
        elif membership != "absent" and key not in held:
            faults.append(f"{port['name']} lacks key {key}")
        elif membership in ("full", "limited") and held[key] != [membership]:
            faults.append(f"{port['name']} is not a {membership} member of {key}")
    return faults


def wait(host: Host, expected: Expected, timeout: float) -> List[NamedPort]:
    """The ports, once they are right or the time is up."""
    deadline = time.monotonic() + timeout
    while True:
        ports = read(host)
        if not (unmanaged(ports) or wrong_keys(ports, expected)) or time.monotonic() >= deadline:
            return ports
        time.sleep(POLL)
