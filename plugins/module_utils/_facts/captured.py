# SPDX-License-Identifier: GPL-3.0-or-later
"""The part of a capture that is no copy of sysfs: facts from netlink, programs and files that stay on the host."""

from typing import Dict, List, Optional

from .._system.errors import Failure
from .._system.host import Host
from .._typing import TypedDict
from .attributes import port_name
from .functions import pairs
from .recording import Copy
from .types import Answer, DeviceNode, Facts, Management, Profile, Services, Stack

FILE, FORMAT = "/ibstack-capture.json", 1


class Settings(TypedDict):
    addresses: Optional[List[str]]
    mode: Optional[str]
    saved: List[Profile]


class Ready(TypedDict):
    """These keys of the facts are taken as they are."""

    device_nodes: Optional[List[DeviceNode]]
    modules: Dict[str, Optional[bool]]
    services: Services
    rule_sources: Optional[List[str]]
    stack: Stack
    management: Management


class Notes(TypedDict):
    format: int
    facts: Ready
    interfaces: Dict[str, Settings]
    managers: Dict[str, Answer]


class Capture(Copy):
    notes: Notes
    hostname: str


def notes(facts: Facts, managers: Dict[str, Answer]) -> Notes:
    return {
        "format": FORMAT,
        "facts": {
            "device_nodes": facts["device_nodes"],
            "modules": facts["modules"],
            "services": facts["services"],
            "rule_sources": facts["rule_sources"],
            "stack": facts["stack"],
            "management": facts["management"],
        },
        "interfaces": {
            each["name"]: {"addresses": each["addresses"], "mode": each["mode"], "saved": each["saved"]}
            for each in facts["interfaces"]
        },
        "managers": managers,
    }


def complete(host: Host, facts: Facts) -> Facts:
    """The facts of a capture, given those that its sysfs yields."""
    import json

    try:
        noted: Notes = json.loads(host.read(FILE) or "")
        if noted["format"] != FORMAT:
            raise Failure(
                f"The capture has format {noted['format']!r}, and this version reads format {FORMAT}. "
                "Read it with the version of the collection that made it."
            )
        for device, port in pairs(facts["devices"]):
            port["manager"] = noted["managers"].get(port_name(device["name"], port["number"]))
        known = noted["interfaces"]
        facts["interfaces"] = [
            {**one, **known[one["name"]]} if one["name"] in known else one for one in facts["interfaces"]
        ]
        return {**facts, **noted["facts"], "captured": True}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Failure(f"{FILE[1:]} in the capture is damaged. Run capture.yml again.") from None
