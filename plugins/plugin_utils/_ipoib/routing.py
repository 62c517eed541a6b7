# SPDX-License-Identifier: GPL-3.0-or-later
"""Parse an interface's `routes` and `rules`."""

from __future__ import annotations

from typing import Any, cast

from ...module_utils._ipoib.types import Route, Rule
from .._core import values
from .._core.inputs import Inputs
from .._core.published import Interface
from .._core.values import Invalid
from . import addresses
from .entry import Entry
from .readers.found import IPV6_METRIC

ROUTE_METRIC = 100
_TABLE = values.integer(1, 2**31 - 1)


def route(inputs: Inputs, label: str, raw: Any, item: Interface) -> Route | None:
    keys = values.mapping(("to", "via", "metric", "table", "src"))
    given = inputs.check(label, {"to": raw} if isinstance(raw, str) else raw, keys)
    if given is None:
        return None
    entry = Entry(inputs, label, given)
    via, metric = entry.get("via", addresses.gateway), entry.get("metric", values.integer(0, 2**31 - 1))
    to, table = entry.get("to", lambda value: addresses.target(value, via)), entry.get("table", _TABLE)
    six = ":" in (to or "")
    own = [each for each in addresses.of(item) if (":" in each) == six]
    src = _own_address(entry, "src", own)
    if "to" not in entry.given:
        entry.refuse("to", "a route needs a destination", "Add one, like to: 10.30.0.0/16")
    elif not to:
        return None
    elif not own and (six or not item["dhcp"]):
        entry.refuse("to", f"the interface has no IPv{6 if six else 4} address", "Give it one, or take the route out")
    elif via and ((":" in via) != six or (own and not item["dhcp"] and not addresses.reaches(own, via))):
        entry.refuse(
            "via", f"it is not in the interface's network ({', '.join(own)})", "Name a gateway on that network"
        )
    elif via in map(addresses.ip, own):
        return None  # A group's routes reach its gateway too, which needs none to itself.
    else:
        item["open_metrics"] += [to] * (metric is None)
        # The kernel has no metric 0 for IPv6.
        found: Route = {"to": to, "via": via, "metric": ROUTE_METRIC if metric is None else metric or IPV6_METRIC * six}
        if table:
            found["table"] = table
        if src:
            found["src"] = src
        return found
    return None


def _own_address(entry: Entry, key: str, own: list[str]) -> str | None:
    """A network stands for the interface's address in it, so that a group can share the line."""

    def parse_one(value: Any) -> str:
        inside = addresses.destination(value)
        found = [each for each in map(addresses.ip, own) if inside != "default" and addresses.contains(inside, each)]
        if not found:
            raise Invalid(
                "it is not an address of the interface", "Give one of its addresses, or that address's network"
            )
        return found[0]

    return cast("str | None", entry.get(key, parse_one))


def rule(inputs: Inputs, label: str, raw: Any, item: Interface) -> Rule | None:
    entry = Entry(inputs, label, inputs.check(label, raw, values.mapping(("from", "table", "priority"))) or {})
    own, table = addresses.of(item), entry.get("table", _TABLE)
    source = _own_address(entry, "from", own) if "from" in entry.given else next(map(addresses.ip, own), None)
    if "table" not in entry.given or not own:
        entry.refuse("table", "a rule needs a table, and the interface an address", "Write it like {table: 100}")
    priority = entry.get("priority", values.integer(1, 32765))
    return {"from": source, "table": table, "priority": priority or min(table, 32765)} if source and table else None
