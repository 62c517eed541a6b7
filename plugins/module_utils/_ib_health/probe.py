# SPDX-License-Identifier: GPL-3.0-or-later
"""What one look at sysfs cannot tell: whether the subnet manager lives, and whether errors grow."""

import threading
import time
from typing import Dict, List, Optional, Tuple

from .._facts import functions
from .._facts.attributes import integer, port_name
from .._facts.devices import CLASS
from .._facts.error_counters import LIMITS, growth
from .._facts.types import Answer, Device, Facts, Growth, Port, Pulse
from .._subnet.managers import manager_at, master
from .._system.host import Host
from .._typing import TypedDict

LINKED = ("INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER")
DEFAULT_PARTITION = 0x7FFF

# By a port's name: its device and its number.
Places = Dict[str, Tuple[str, int]]


class Options(TypedDict):
    interval: int


def probe(host: Host, facts: Facts, options: Options) -> Pulse:
    ports = {
        port_name(device["name"], port["number"]): (device["name"], port)
        for device, port in functions.cables(facts["devices"])
        if port["state"] in LINKED
    }
    started = time.monotonic()
    active = {name: (device, port["number"]) for name, (device, port) in ports.items() if port["state"] in LINKED[2:]}
    answers = ask_managers(host, active, facts["devices"])
    return {"managers": answers, "counters": _watch(host, ports, options["interval"], started)}


def ask_managers(host: Host, ports: Places, devices: List[Device]) -> Dict[str, Answer]:
    """One packet a fabric port, since equal prefixes and LIDs do not prove that two rails share a subnet.

    Side by side, so that eight dead rails cost one timeout.
    """
    fabric = {
        port_name(device["name"], port["number"]): functions.smi(devices, device, port) is not None
        for device, port in functions.having(devices, functions.FABRIC)
    }
    # Silence on a virtual function proves nothing: the fabric's operator may drop a guest's questions.
    answers = {name: Answer(answers=None, reason="only a fabric port asks") for name in ports if name not in fabric}

    def ask(name: str, place: Tuple[str, int]) -> None:
        answers[name] = _ask(host, *place, has_smi=fabric[name])

    threads = [threading.Thread(target=ask, args=item) for item in ports.items() if item[0] in fabric]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return answers


def _ask(host: Host, device: str, number: int, has_smi: bool) -> Answer:
    """The first question travels in the partition at index 0, which the manager's port need not be a member of."""
    answer = master(device, number)
    if answer.alive is not False:
        return {"answers": answer.alive, "reason": answer.reason}
    directory = f"{CLASS}{device}/ports/{number}/"
    lid, first_key = (integer(host.value(directory + name)) for name in ("sm_lid", "pkeys/0"))
    apart = (first_key or 0) & DEFAULT_PARTITION not in (0, DEFAULT_PARTITION)
    if apart and not has_smi:
        return {"answers": None, "reason": "it is outside the default partition, and may send no management packets"}
    manager = manager_at(device, number, lid) if lid else None
    runs = manager is not None and manager["state"] == "master"
    return {"answers": runs and apart, "reason": None, "runs": runs}


def _watch(host: Host, ports: Dict[str, Tuple[str, Port]], seconds: float, started: float) -> Optional[Growth]:
    """A host whose links have never had an error is not kept waiting."""
    if not seconds or not any(_has_erred(port["counters"]) for _device, port in ports.values()):
        return None
    time.sleep(max(0.0, started + seconds - time.monotonic()))
    grown = {}
    for name, (device, port) in ports.items():
        directory = f"{CLASS}{device}/ports/{port['number']}/counters/"
        grown[name] = growth(port["counters"], {each: integer(host.value(directory + each)) for each in LIMITS})
    return {"seconds": round(time.monotonic() - started, 1), "growth": grown}


def _has_erred(counters: Dict[str, Optional[int]]) -> bool:
    """A link goes down once in an ordinary start."""
    return any((counters.get(name) or 0) > (1 if name == "link_downed" else 0) for name in LIMITS)
