# SPDX-License-Identifier: GPL-3.0-or-later
"""Ask the fabric which subnet managers it has. Every query reads only, and ends within its timeout."""

import random
import re
import time
from typing import Callable, Dict, List, NamedTuple, Optional, Sequence, Tuple

from .._facts import devices as sysfs
from .._facts import functions, hardware
from .._facts.types import Device
from .._system.commands import NOT_FOUND, Result, run
from .._system.host import Host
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
QUERY_MILLISECONDS = "1000"
# The other tools try a query up to three times by themselves. saquery sends it once.
TRIES = 3
# They send subnet management packets, which a multi-plane port takes only on its planes.
SMI_TOOLS = ("sminfo", "smpquery", "ibnetdiscover", "iblinkinfo", "ibtracert")
CANNOT_ASK = re.compile(r"can't open UMAD port|Failed to open|can't init UMAD|[Pp]ermission denied|ibpanic")
SMINFO = re.compile(r"sm lid (\d+) sm guid (0x[0-9a-fA-F]+), activity count \d+ priority (\d+) state (\d+)")


def managers(device: str, port: int, timeout: float = TIMEOUT, runner: Runner = run) -> Optional[List[Manager]]:
    """The managers on a port's subnet, the master first.

    [] means that none answers. None means that this host cannot ask: no tools, no ib_umad, or not root.
    A port stays ACTIVE after its manager has died, so only an answer proves that one lives.
    """
    question = [*_command("saquery", device, port), "SMIR"]
    listed = runner(question, timeout)
    found = parse_records(listed.out)
    if found:
        return sorted(found, key=_rank)
    # Some embedded managers keep no SMInfoRecords, but every master answers SMInfo.
    asked = runner(_command("sminfo", device, port), timeout)
    alone = parse_sminfo(asked.out)
    if alone:
        return sorted(parse_records(_again(listed, question, timeout, runner).out), key=_rank) or [alone]
    return None if _could_not_ask(listed) and _could_not_ask(asked) else []


def _rank(manager: Manager) -> Tuple[bool, int, str]:
    return manager["state"] != "master", -manager["priority"], manager["guid"]


def _again(result: Result, question: List[str], timeout: float, runner: Runner) -> Result:
    """Repeat a question that met silence. Uneven pauses keep a thousand hosts from doing so at the same moment."""
    for attempt in range(1, TRIES):
        if result.rc == 0 or _could_not_ask(result):
            break
        time.sleep(attempt * random.uniform(0.1, 0.7))
        result = runner(question, timeout)
    return result


def master(device: str, port: int, timeout: float = TIMEOUT, runner: Runner = run) -> Answer:
    """Whether a master answers on a port, in one packet to its subnet administrator if none is lost.

    That is a general-services query, so it works under an M_Key, where SMInfo does not.
    """
    question = [*_command("saquery", device, port), "-c"]
    asked = _again(runner(question, timeout), question, timeout, runner)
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
    for device, port in functions.having(devices, functions.FABRIC):
        if port["guid"] and port["physical_state"] == "LinkUp":
            # A port that no manager has ever reached has nobody to ask.
            listed = managers(device["name"], port["number"]) if port["sm_lid"] else []
            for one in listed or ():
                one["description"] = description(device["name"], port["number"], one["lid"])
            for _device, each in [(device, port), *functions.sharing(devices, device, port, functions.SOCKET_DIRECT)]:
                found[each["guid"] or port["guid"]] = listed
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
    return [*command(program, device, port), "-t", QUERY_MILLISECONDS]


def command(program: str, device: str, port: int) -> List[str]:
    """The start of a diagnostic tool's command line, with the device that this tool can use for a port."""
    host = Host()
    if program in SMI_TOOLS and len(host.listdir(sysfs.CLASS + device + "/device/infiniband")) > 1:
        found = hardware.around(host, device)
        for pair in functions.pairs(found):
            if functions.place(*pair) == f"{device}/{port}":
                plane = functions.smi(found, *pair) or pair
                return [program, "-C", plane[0]["name"], "-P", str(plane[1]["number"])]
    return [program, "-C", device, "-P", str(port)]


def _could_not_ask(result: Result) -> bool:
    return result.rc == NOT_FOUND or bool(CANNOT_ASK.search(result.out + result.err))


def is_named_after(description: Optional[str], host: str) -> bool:
    """A node's description starts with the name of its host. Where both have a domain, that must agree too."""
    one, other = (description or "").partition(" ")[0].split("."), host.split(".")
    return all(mine == theirs for mine, theirs in zip(one, other))
