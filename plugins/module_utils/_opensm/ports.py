# SPDX-License-Identifier: GPL-3.0-or-later
"""Watch ports come up and get their keys. The planner judges observed ports by the same rules."""

import time
from typing import Any, Dict, List, Mapping, Optional

from .._facts import devices
from .._host import Host

Port = Dict[str, Any]
# Port GUID to key to full, limited, any (either of those) or absent.
Expected = Mapping[str, Mapping[str, str]]

POLL = 0.5


def of_facts(found: List[Dict[str, Any]], kinds: Any = ("infiniband",)) -> List[Port]:
    """The ports of `facts.devices`, each with its `device` and `name`."""
    return [
        dict(
            port,
            device=device["name"],
            name=f"{device['name']}/{port['number']}",
            virtual=bool(device.get("virtual_function")),
        )
        for device in found
        for port in device["ports"]
        if port["kind"] in kinds and port["guid"]
    ]


def read(host: Host, device: Optional[str] = None) -> List[Port]:
    names = [device] if device else devices.names(host)
    kinds = ("infiniband", "management") if device else ("infiniband",)
    return of_facts([devices.collect(host, name, False) for name in names], kinds)


def active(ports: List[Port]) -> List[Port]:
    return [port for port in ports if port["state"] == "ACTIVE"]


def unmanaged(ports: List[Port]) -> List[Port]:
    """The cabled ports of a host that has no active one. Which further ports must be up is for ib_health to say."""
    return [] if active(ports) else [port for port in ports if port["physical_state"] == "LinkUp"]


def wrong_keys(ports: List[Port], expected: Expected) -> List[str]:
    """Empty as soon as one active port has the right table: the others may be on subnets that others manage."""
    judged = [port for port in active(ports) if port["guid"] in expected and port["pkey_table"] is not None]
    faults = [_table_faults(port, expected[port["guid"]]) for port in judged]
    return [line for lines in faults for line in lines] if all(faults) else []


def _table_faults(port: Port, wanted: Mapping[str, str]) -> List[str]:
    held: Dict[str, List[str]] = {}
    for entry in port["pkey_table"]:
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


def wait(host: Host, expected: Expected, timeout: float) -> List[Port]:
    """The ports, once they are right or the time is up."""
    deadline = time.monotonic() + timeout
    while True:
        ports = read(host)
        if not (unmanaged(ports) or wrong_keys(ports, expected)) or time.monotonic() >= deadline:
            return ports
        time.sleep(POLL)
