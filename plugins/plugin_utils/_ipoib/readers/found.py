# SPDX-License-Identifier: GPL-3.0-or-later
"""What a reader finds, and the parts that several formats spell as the ip command does."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from ....module_utils._ipoib.types import Link, Route, Rule
from ..._core.values import Invalid
from .. import addresses

MAIN_TABLE = 254
# NetworkManager's own for a port and for a bond, and the kernel's for IPv6.
PORT_METRIC, BOND_METRIC, IPV6_METRIC = 150, 300, 1024
_SYNONYMS = {"lookup": "table", "pref": "priority", "prio": "priority", "preference": "priority", "order": "priority"}


@dataclass(frozen=True)
class Setting:
    """Where an interface stands. `ours` are all that the role is to have, and `managed` is by NetworkManager."""

    name: str
    ours: Collection[str] = ()
    tables: Mapping[str, int] = field(default_factory=dict)
    live: Link | None = None
    managed: bool = False
    bond: bool = False
    gateway_device: str | None = None


@dataclass
class Found:
    """All that has no field goes into `lines`, word for word with its place. What cannot even do that is `lost`."""

    setting: Setting
    mode: str | None = None
    mtu: int | None = None
    addresses: list[str] = field(default_factory=list)
    dhcp: bool = False
    routes: list[Route] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    dns: list[str] = field(default_factory=list)
    dns_search: list[str] = field(default_factory=list)
    zone: str | None = None
    master: str | None = None
    members: list[str] = field(default_factory=list)
    primary: str | None = None
    profile: str | None = None
    dormant: bool = False  # It does not start at boot.
    metric: int | None = None  # Of the routes that give none.
    lines: list[list[str]] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)

    def keep(self, place: str, line: str) -> None:
        self.lines.append([place, line])

    def set_mode(self, word: object) -> None:
        self.mode = str(word).lower() if str(word).lower() in ("datagram", "connected") else self.mode

    def set_mtu(self, word: object) -> bool:
        number = int(str(word)[:-1]) * 1024 if re.fullmatch(r"[0-9]{1,2}K", str(word)) else whole(word)
        self.mtu = number or self.mtu
        return number is not None

    def add_address(self, text: str, mask: str | None = None, bare: str | None = None) -> None:
        """`bare` is the prefix length of an address that gives none. Without it, that goes by the address's class."""
        first = whole(text.partition(".")[0]) or 0
        usual = bare or ("64" if ":" in text else "8" if first < 128 else "16" if first < 192 else "24")
        try:
            self.addresses.append(addresses.address(text if "/" in text else f"{text}/{mask or usual}"))
        except Invalid:
            self.lost.append(f"the address {text}")

    def add_names(self, servers: list[str], search: list[str]) -> bool:
        """False, with nothing added, if the inventory could not say the same."""
        try:
            servers, search = list(map(addresses.gateway, servers)), list(map(addresses.domain, search))
        except Invalid:
            return False
        self.dns += servers
        self.dns_search += search
        return True

    def table(self, word: str | None) -> int | None:
        return MAIN_TABLE if word in (None, "main", "0") else whole(word) or self.setting.tables.get(word or "")

    def add_route(
        self,
        to: str,
        via: str | None = None,
        metric: str | None = None,
        table: str | None = None,
        src: str | None = None,
    ) -> bool:
        number = self.table(table)
        if number is None or (metric is not None and whole(metric) is None):
            return False
        with suppress(Invalid):
            via = None if via in (None, "", "0.0.0.0", "::") else addresses.gateway(via)
            route: Route = {"to": addresses.target(to, via), "via": via, "metric": 0, "table": number}
            if src:
                route["src"] = addresses.gateway(src)
            route["metric"] = self._usual_metric(route) if metric is None else int(metric)
            route["metric"] = route["metric"] or IPV6_METRIC * (":" in route["to"])
            self.routes.append(route)
            return True
        return False

    def _usual_metric(self, route: Route) -> int:
        for each in self.setting.live["routes"] if self.setting.live else ():
            if route | {"metric": each["metric"]} == each:
                return each["metric"]
        if self.metric is not None or not self.setting.managed:
            return self.metric or 0
        return BOND_METRIC if self.setting.bond else PORT_METRIC

    def add_rule(self, source: str, table: str | None, priority: str | None) -> bool:
        """The kernel numbers a rule that has no priority, so such a rule needs a running host."""
        source, number = re.sub(r"/(32|128)$", "", source), self.table(table)
        if not table or number is None:
            return False
        live = self.setting.live["rules"] if self.setting.live else []
        seen = (each["priority"] for each in live if (each["from"], each["table"]) == (source, number))
        order = next(seen, None) if priority is None else whole(priority)
        with suppress(Invalid):
            if order:
                self.rules.append({"from": addresses.gateway(source), "table": number, "priority": order})
                return True
        return False

    def add_ip_route(self, text: str) -> bool:
        """What follows `ip route add`."""
        to, *rest = re.sub(r"^to\s+|\s+(proto\s+(static|boot)|scope\s+link)\b", "", text).split() or [""]
        given = _pairs(rest, ("via", "dev", "metric", "table", "src"))
        if given is None or given.pop("dev", self.setting.name) != self.setting.name:
            return False
        return self.reaches(given.get("via")) and self.add_route(to, **given)

    def reaches(self, gateway: str | None) -> bool:
        """A route through any other gateway fails, or rests on what is in other files."""
        near = self.addresses + [route["to"] for route in self.routes if not route["via"]]
        with suppress(Invalid):
            return not gateway or gateway == "0.0.0.0" or addresses.reaches(near, gateway)
        return False

    def add_ip_rule(self, text: str) -> bool:
        given = _pairs(text.split(), ("from", "table", "priority")) or {}
        return "from" in given and self.add_rule(given["from"], given.get("table"), given.get("priority"))

    def add_bond_options(self, text: str) -> None:
        for name, _sign, value in (word.partition("=") for word in text.split()):
            if name == "primary":
                self.primary = value
            elif name != "mode" and (name, value) != ("miimon", "100"):
                self.keep("bond", f"{name}={value}")


def whole(word: object) -> int | None:
    return int(str(word)) if re.fullmatch(r"[0-9]{1,10}", str(word)) else None


def _pairs(words: list[str], known: tuple[str, ...]) -> dict[str, str] | None:
    given = {_SYNONYMS.get(key, key): value for key, value in zip(words[::2], words[1::2], strict=False)}
    return given if 2 * len(given) == len(words) and given.keys() <= {*known} else None


def lines_of(text: str) -> list[str]:
    """Without comments. The text is Latin-1, in which str.splitlines and str.strip would cut UTF-8 characters."""
    stripped = (line.strip(" \t\r") for line in text.split("\n"))
    return [line for line in stripped if line and not line.startswith("#")]
