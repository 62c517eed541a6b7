# SPDX-License-Identifier: GPL-3.0-or-later
"""Judge facts by the node rules, and error counters by their growth since the last run."""

import os
import time
from typing import Callable, Dict, Optional

from .._facts.error_counters import LIMITS, growth
from .._facts.types import Answer, Growth
from .._findings.diagnosis import diagnose
from .._findings.finding import ERROR
from .._findings.node import Node
from .._system.errors import Failure
from .._system.host import Host
from . import memory, reading
from .types import Settings, Verdict, having


def examine(settings: Settings, root: Optional[str], baseline: str, note: Callable[[str], None]) -> Verdict:
    """Each caller has its own `baseline`, so that a timer does not use up the errors that Slurm is to see."""
    facts = reading.copy(root, note) if root else reading.live(reading.Watched("/", note))
    if not facts["devices_known"]:
        raise Failure("there is no sysfs to read. With --root, give a capture, or the directory that sys/ is in.")
    if root:
        baseline += "-{0.st_dev}-{0.st_ino}".format(os.stat(root))
    node = Node(facts, settings["expect"]() if settings["expect"] else None)
    grown = node.probe["counters"] = _growth(node, "counters-" + baseline)
    if settings["ask_manager"]:
        note("the subnet manager")
        node.probe["managers"] = _managers(node)
    expected = [port for port in node.ports if port.expected]
    found: Verdict = {
        "findings": diagnose(node),
        "ports_expected": max(node.expect.ports, len(expected)),
        "ports_active": sum(port.active for port in expected),
        "rate_expected_gbps": node.expect.rate_gbps,
        "since": grown["seconds"] if grown else None,
    }
    # However the stack is repaired, the next run is to see it.
    if not root and any(each.get("layer") == "stack" for each in having(found, ERROR)):
        reading.forget()
    return found


def _growth(node: Node, name: str) -> Optional[Growth]:
    """A port that was down starts afresh: the errors of pulling and plugging its cable are no new fault."""
    linked = [port for port in node.rails if port.linked]
    counters = {
        (port.name, port.facts["guid"]): {each: port.facts["counters"].get(each) for each in LIMITS} for port in linked
    }
    now, last = time.monotonic(), memory.recall(name)
    memory.keep(name, {"taken": now, "counters": counters})
    if not last:
        return None
    return {
        "seconds": round(now - last["taken"], 1),
        "growth": {port[0]: growth(last["counters"].get(port, {}), after) for port, after in counters.items()},
    }


def _managers(node: Node) -> Dict[str, Answer]:
    from .._subnet.answers import ask_managers

    active = {port.name: (port.device["name"], port.facts["number"]) for port in node.rails if port.active}
    return ask_managers(Host(), active, node.devices)
