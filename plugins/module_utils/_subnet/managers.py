# SPDX-License-Identifier: GPL-3.0-or-later
"""Ask the fabric which subnet managers it has. Every query reads only, and ends within its timeout."""

import re
from typing import Callable, Dict, List, NamedTuple, Optional, Sequence

from .._facts.types import Device
from .._system.commands import NOT_FOUND, Result, run
from .._typing import NotRequired, TypedDict


class Manager(TypedDict):
    guid: str
    lid: int
    priority: int
    state: str
    description: NotRequired[Optional[str]]


Runner = Callable[[Sequence[str], float], Result]


class Answer(NamedTuple):
    alive: Optional[bool]
    reason: Optional[str]


STATES = ("inactive", "discovering", "standby", "master")
TIMEOUT = 6.0
# The tools try a query up to three times.
QUERY_MILLISECONDS = "1000"
CANNOT_ASK = re.compile(r"can't open UMAD port|Failed to open|can't init UMAD|[Pp]ermission denied|ibpanic")
SMINFO = re.compile(r"sm lid (\d+) sm guid (0x[0-9a-fA-F]+), activity count \d+ priority (\d+) state (\d+)")


def managers(device: str, port: int, timeout: float = TIMEOUT, runner: Runner = run) -> Optional[List[Manager]]:
    """The managers on a port's subnet, the master first.

    [] means that none answers. None means that this host cannot ask: no tools, no ib_umad, or not root.
    A port stays ACTIVE after its manager has died, so only an answer proves that one lives.
    """
    listed = runner([*_command("saquery", device, port), "SMIR"], timeout)
    found = parse_records(listed.out)
    if found:
        return sorted(found, key=lambda one: (one["state"] != "master", -one["priority"], one["guid"]))
    # Some embedded managers keep no SMInfoRecords, but every master answers SMInfo.
    asked = runner(_command("sminfo", device, port), timeout)
    alone = parse_sminfo(asked.out)
    if alone:
        return [alone]
    return None if _could_not_ask(listed) and _could_not_ask(asked) else []


def master(device: str, port: int, timeout: float = TIMEOUT, runner: Runner = run) -> Answer:
    """Whether a master answers on a port, in one packet to its subnet administrator.

    That is a general-services query, so it works on virtual functions and under an M_Key, where SMInfo does not.
    """
    asked = runner([*_command("saquery", device, port), "-c"], timeout)
    if "ClassPortInfo" in asked.out and asked.rc == 0:
        return Answer(True, None)
    if asked.rc == NOT_FOUND:
        return Answer(None, "saquery is not installed (package infiniband-diags)")
    # saquery fails in the same words on a port that it cannot open and on one that no manager has ever reached.
    if _could_not_ask(asked) and _could_not_ask(runner(_command("sminfo", device, port), timeout)):
        return Answer(None, f"saquery cannot open {device} port {port}: it needs ib_umad and root")
    return Answer(False, None)


def manager_at(device: str, port: int, lid: int, timeout: float = TIMEOUT, runner: Runner = run) -> Optional[Manager]:
    """What the manager at one LID says of itself. The master's list can lag behind it."""
    return parse_sminfo(runner([*_command("sminfo", device, port), str(lid)], timeout).out)


def description(device: str, port: int, lid: int, timeout: float = TIMEOUT, runner: Runner = run) -> Optional[str]:
    """The node description at a LID, such as "cn002 mlx5_0"."""
    answer = runner([*_command("smpquery", device, port), "nodedesc", str(lid)], timeout)
    found = re.search(r"^Node Description:\.*(.*)$", answer.out, re.M)
    return (found.group(1).strip() or None) if found else None


def by_port(devices: List[Device]) -> Dict[str, Optional[List[Manager]]]:
    """For `facts.devices`: each cabled port's GUID to the managers that it sees, with their `description`."""
    found: Dict[str, Optional[List[Manager]]] = {}
    for device in devices:
        for port in device["ports"]:
            if port["kind"] in ("infiniband", "management") and port["guid"] and port["physical_state"] == "LinkUp":
                # A port that no manager has ever reached has nobody to ask.
                listed = managers(device["name"], port["number"]) if port["sm_lid"] else []
                for one in listed or ():
                    one["description"] = description(device["name"], port["number"], one["lid"])
                found[port["guid"]] = listed
    return found


def describe(manager: Manager) -> str:
    name = f" ({manager['description']})" if manager.get("description") else ""
    return f"{manager['state']} {manager['guid']}{name} at LID {manager['lid']}, priority {manager['priority']}"


def parse_records(text: str) -> List[Manager]:
    """The output of `saquery SMIR`. The SM_Key in it is never passed on."""
    found = []
    for record in text.split("SMInfoRecord dump:")[1:]:
        fields = dict(re.findall(r"^\s*(\w+)\.{2,}(\S+)\s*$", record, re.M))
        try:
            found.append(_manager(fields["LID"], fields["GUID"], fields["Priority"], fields["SMState"]))
        except (KeyError, ValueError):
            continue
    return found


def parse_sminfo(text: str) -> Optional[Manager]:
    found = SMINFO.search(text)
    return _manager(*found.groups()) if found else None


def _manager(lid: str, guid: str, priority: str, state: str) -> Manager:
    return {
        "guid": f"0x{int(guid, 16):016x}",
        "lid": int(lid),
        "priority": int(priority),
        "state": dict(enumerate(STATES)).get(int(state), "inactive"),
    }


def _command(program: str, device: str, port: int) -> List[str]:
    return [program, "-C", device, "-P", str(port), "-t", QUERY_MILLISECONDS]


def _could_not_ask(result: Result) -> bool:
    return result.rc == NOT_FOUND or bool(CANNOT_ASK.search(result.out + result.err))


def is_named_after(description: Optional[str], host: str) -> bool:
    """A node's description starts with the name of its host. Where both have a domain, that must agree too."""
    one, other = (description or "").partition(" ")[0].split("."), host.split(".")
    return all(mine == theirs for mine, theirs in zip(one, other))
