# SPDX-License-Identifier: GPL-3.0-or-later
"""What one look at sysfs cannot tell: whether the subnet manager lives, and whether errors grow."""

import time
from typing import Dict, Optional, Tuple

from .._facts import functions
from .._facts.attributes import integer, port_name
from .._facts.devices import CLASS
from .._facts.error_counters import LIMITS, growth
from .._facts.types import Facts, Growth, Port, Pulse
from .._subnet.answers import ask_managers
from .._system.host import Host
from .._typing import TypedDict

LINKED = ("INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER")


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
