# SPDX-License-Identifier: GPL-3.0-or-later
"""Error counters that grow, or that can grow no more. A count that stands still is history."""

from typing import Iterator

from ..._facts.error_counters import LIMITS, MANY, is_grave
from ..._facts.types import (
    Growth,
)
from ..finding import Found, Kind
from ..node import Node

GROWING = Kind(
    "link-errors-growing",
    "link",
    "warning",
    when="An error counter grew during `ib_health_interval`. "
    f"An error if an expected link retrained or gained {MANY} errors.",
    cause="The link is corrupting or losing packets now: a bad cable, connector or transceiver.",
    fix="Clean and reseat the cable at both ends. If the errors go on, replace it, then try another switch port.",
)
SATURATED = Kind(
    "counter-saturated",
    "link",
    "warning",
    when="An error counter of a linked port is at its greatest value.",
    cause="The counter has stuck at its limit, so new errors cannot be seen.",
    fix="Clear the counters with `perfquery -C DEVICE -P PORT -R`, and run the doctor again under load.",
)
UNKNOWN = Kind(
    "counters-not-checked",
    "link",
    "info",
    when="No error counter of an expected, linked port on a running host can be read.",
    cause="The driver gives no counters for this port, as on some virtual functions.",
    fix="Read the counters of the switch port at the other end, with `ibqueryerrors`.",
)


def check(node: Node) -> Iterator[Found]:
    watch = node.probe.get("counters") or Growth(seconds=0, growth={})
    for port in node.rails:
        if not port.linked:
            continue
        counters = port.facts["counters"] or {}
        growth = {name: more for name, more in watch["growth"].get(port.name, {}).items() if more > 0}
        full = [f"{name} is {limit}" for name, limit in LIMITS.items() if counters.get(name) == limit]
        if growth:
            grave = port.expected and is_grave(growth)
            evidence = ", ".join(f"{name} +{more}" for name, more in growth.items()) + f" in {watch['seconds']:g} s"
            yield GROWING.found(port.name, evidence, severity="error" if grave else None, ports=[port.name])
        elif full:
            yield SATURATED.found(port.name, ", ".join(full), fix=port.fill(SATURATED.fix), ports=[port.name])
        elif port.expected and node.first_hand and all(counters.get(name) is None for name in LIMITS):
            yield UNKNOWN.found(port.name, "no error counter could be read", ports=[port.name])
