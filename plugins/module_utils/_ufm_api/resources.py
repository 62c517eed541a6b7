# SPDX-License-Identifier: GPL-3.0-or-later
"""What UFM knows of the fabric, in the collection's words. UFM writes N/A for what it does not know."""

import re
from typing import Any, Dict, List, Optional

from .._typing import TypedDict
from .client import Client, UfmError

Record = Dict[str, Any]
MANAGER_STATES = {"activeSM": "master", "standbySM": "standby", "hasSM": "standby"}


class System(TypedDict):
    """`manager` is the state of its subnet manager, if it has one."""

    guid: str
    name: Optional[str]
    type: Optional[str]
    model: Optional[str]
    firmware: Optional[str]
    address: Optional[str]
    manager: Optional[str]


class Port(TypedDict):
    """`guid` is an adapter port's own, or that of a switch's chip."""

    guid: str
    number: int
    system: Optional[str]
    kind: Optional[str]
    description: Optional[str]
    lid: Optional[int]
    state: Optional[str]
    physical_state: Optional[str]
    width: Optional[int]
    speed: Optional[str]
    supported_speeds: List[str]
    enabled_speeds: List[str]
    supported_widths: List[int]
    enabled_widths: List[int]


class End(TypedDict):
    guid: str
    port: int


class Link(TypedDict):
    a: End
    b: End
    width: Optional[int]


class Alarm(TypedDict):
    severity: Optional[str]
    name: Optional[str]
    subject: Optional[str]
    reason: Optional[str]
    time: Optional[str]


def _text(value: object) -> Optional[str]:
    text = "" if value is None else str(value).strip()
    return None if text in ("", "N/A") else text


def _number(value: object) -> Optional[int]:
    """From 4, "4", "4x" and "IB_4x"."""
    found = re.search(r"[0-9]{1,9}", _text(value) or "")
    return int(found.group()) if found else None


def guid(value: object) -> Optional[str]:
    found = re.match(r"(?:0x)?([0-9a-f]{1,16})(?:_|$)", (_text(value) or "").lower())
    return f"0x{int(found.group(1), 16):016x}" if found else None


def _records(client: Client, path: str) -> List[Record]:
    """With nothing to list, UFM may answer with an empty object."""
    found = client.get(path) or []
    if not isinstance(found, list) or not all(isinstance(each, dict) for each in found):
        raise UfmError(f"UFM at {client.url} does not answer {path} with a list. Check that it is UFM's address.")
    return found


def version(client: Client) -> str:
    found = client.get("/app/ufm_version")
    if not isinstance(found, dict) or not found.get("ufm_release_version"):
        raise UfmError(f"{client.url} does not say which UFM it is. Check that it is UFM's address.")
    return str(found["ufm_release_version"])


def systems(client: Client) -> List[System]:
    return [
        {
            "guid": guid(each.get("guid") or each.get("system_guid") or each.get("name")) or "",
            "name": _text(each.get("system_name")),
            "type": _text(each.get("type")),
            "model": _text(each.get("model")),
            "firmware": _text(each.get("fw_version")),
            "address": None if each.get("ip") == "0.0.0.0" else _text(each.get("ip")),
            "manager": MANAGER_STATES.get(str(each.get("sm_mode"))),
        }
        for each in _records(client, "/resources/systems")
    ]


def ports(client: Client, hosts_only: bool = False) -> List[Port]:
    """A port's name is its GUID and its number. Its `guid` may be that of the whole system."""
    return [
        {
            "guid": guid(each.get("name")) or guid(each.get("guid")) or "",
            "number": _number(each.get("number") or str(each.get("name")).partition("_")[2]) or 0,
            "system": guid(each.get("systemID")),
            "kind": _text(str(each.get("description") or "").partition(" ")[0].lower()),
            "description": _text(each.get("node_description")) or _text(each.get("system_name")),
            "lid": _number(each.get("lid")) or None,
            "state": _text(each.get("logical_state")),
            "physical_state": _text(each.get("physical_state")),
            "width": _number(each.get("active_width")),
            "speed": _text(each.get("active_speed")),
            "supported_speeds": list(filter(None, map(_text, each.get("supported_speed") or ()))),
            "enabled_speeds": list(filter(None, map(_text, each.get("enabled_speed") or ()))),
            "supported_widths": list(filter(None, map(_number, each.get("supported_width") or ()))),
            "enabled_widths": list(filter(None, map(_number, each.get("enabled_width") or ()))),
        }
        for each in _records(client, "/resources/ports" + "?sys_type=Computer" * hosts_only)
    ]


def links(client: Client) -> List[Link]:
    return [
        {"a": _end(each, "source"), "b": _end(each, "destination"), "width": _number(each.get("width"))}
        for each in _records(client, "/resources/links")
    ]


def _end(link: Record, side: str) -> End:
    """`source_guid` may be the system's, so the port's name goes first. Older releases have it only in the link's."""
    number = _number(link.get(side + "_port")) or 0
    named = re.fullmatch(r"(\w+_[0-9]+):(\w+_[0-9]+)", str(link.get("name")))
    # The link's name need not have the source first.
    names = sorted(named.groups(), key=lambda name: guid(name) != guid(link.get("source_guid"))) if named else []
    if names and guid(names[0]) == guid(link.get("destination_guid")) != guid(names[1]):
        names.reverse()
    name = link.get(side + "_port_name") or (names[side != "source"] if names else None)
    return {"guid": guid(name) or guid(link.get(side + "_guid")) or "", "port": number}


def alarms(client: Client) -> List[Alarm]:
    """The names of their fields changed in 6.17."""
    return [
        {
            "severity": _text(each.get("severity")),
            "name": _text(each.get("description")) or _text(each.get("name")),
            "subject": _text(each.get("object_path")) or _text(each.get("related_object_path")),
            "reason": _text(each.get("reason")),
            "time": _text(each.get("timestamp")),
        }
        for each in _records(client, "/app/alarms")
    ]
