# SPDX-License-Identifier: GPL-3.0-or-later
"""What an interface keeps from the definitions that the role takes over: all that the inventory does not replace."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import TypeVar, cast

from ...module_utils._ipoib.types import Kept, Link, Route
from .._core.published import Interface
from . import addresses
from .claims import Claim
from .types import Context

T = TypeVar("T")
_CONSENT = "set ipoib_exclusive: true to keep only what the inventory says"


def _union(*lists: Iterable[T]) -> list[T]:
    return list({repr(item): item for each in lists for item in each}.values())


def replaced(item: Interface, had: list[str]) -> list[str]:
    """`address` replaces one: that with its IP, else the first in its subnet, else the first of its family."""
    gone = [each for each in had if ":" not in each] if item["bare"] else []
    listed = addresses.of(item)
    for six, wanted in ((False, item["address"] or ("dhcp" if item["dhcp"] else None)), (True, item["address6"])):
        family = [each for each in had if (":" in each) == six and each not in item["addresses"]]
        if wanted and wanted not in had:
            near = [each for each in family if wanted != "dhcp" and addresses.contains(each, addresses.ip(wanted))]
            gone += [each for each in near if addresses.ip(each) == addresses.ip(wanted)][:1] or near[:1] or family[:1]
    return _union(
        gone, [each for each in had if each not in listed and addresses.ip(each) in map(addresses.ip, listed)]
    )


def is_replaced(route: Route, own: list[Route]) -> bool:
    return any((route["to"], route["table"]) == (each["to"], each["table"]) for each in own)


class Keeper:
    """For one interface. `link` has the inventory's settings, and gets the kept ones."""

    def __init__(self, context: Context, item: Interface, link: Link, backend: str, stored: Link | None) -> None:
        self.context, self.item, self.link, self.backend, self.stored = context, item, link, backend, stored
        self.kept = cast(Kept, json.loads(json.dumps(stored.get("kept", {}) if stored else {})))

    def keep(self, claims: list[Claim], live: Link | None) -> None:
        if self.context.settings["ipoib"]["exclusive"]:
            return
        for claim in claims:
            self._take(claim)
        self._refuse_rivals(claims)
        if not self.stored:
            self._replace(live, leased=bool(live and any(":" not in each for each in live["leases"])))
        self._yield_to_inventory()
        self._refuse_stranded()
        self.kept = cast(Kept, {key: value for key, value in self.kept.items() if value or key == "profile"})
        if self.kept:
            self.link["kept"] = self.kept

    def _refuse(self, reason: str, remedy: str) -> None:
        self.context.refuse(self.item["label"], self.item["name"], reason, f"{remedy}, or {_CONSENT}")

    def _take(self, claim: Claim) -> None:
        kept, found, where = self.kept, claim.found, ", ".join(claim.files)
        kept["addresses"] = _union(kept.get("addresses", []), found.addresses)
        kept["routes"] = _union(kept.get("routes", []), found.routes)
        kept["rules"] = _union(kept.get("rules", []), found.rules)
        kept["dns"] = _union(kept.get("dns", []), found.dns)
        kept["dns_search"] = _union(kept.get("dns_search", []), found.dns_search)
        kept["dhcp"] = kept.get("dhcp", False) or found.dhcp
        kept["lease"] = kept.get("lease", False) or found.dhcp
        kept["zone"] = found.zone or kept.get("zone", "")
        if self.link["members"]:
            kept["primary"] = found.primary or kept.get("primary", "")
        lost = list(found.lost)
        if claim.backend == self.backend:
            before = kept.get("lines", [])
            kept["backend"], kept["lines"] = self.backend, before + [each for each in found.lines if each not in before]
            if found.profile is not None and not self.stored:
                kept["profile"] = found.profile
        else:
            lost += [f"`{' '.join(line.split())}`" for _place, line in found.lines]
        if found.master and not self.link["master"]:
            lost.append(f"its place in the bond {found.master}")
        lost += [f"the bond's member {name}" for name in found.members if name not in self.link["members"]]
        if lost:
            reason = f"{where} has what the role cannot keep under {self.backend}: {'; '.join(lost)}"
            self._refuse(reason, "Say it in the inventory and take it out of that file")

    def _refuse_rivals(self, claims: list[Claim]) -> None:
        addressed = [each for each in claims if each.found.addresses]
        if len({frozenset(each.found.addresses) for each in addressed}) > 1:
            files = " and ".join(each.files[0] for each in addressed)
            self._refuse(f"{files} give it different addresses", "Move away the file that is not in force")

    def _replace(self, live: Link | None, leased: bool) -> None:
        """At the takeover. What only the kernel has is not written down: it may be a floating address."""
        kept, item = self.kept, self.item
        had = kept.get("addresses") or (live["addresses"] if live else [])
        dhcp = kept.get("dhcp", False) or leased
        kept["replaced"] = replaced({**item, "dhcp": item["dhcp"] and not dhcp}, had)
        # An address of the inventory's takes the place of a lease, unless the interface had both.
        kept["dhcp"] = dhcp and (not item["address"] or item["address"] in had)
        kept["lease"] = dhcp
        if live and self.link["members"]:
            kept["primary"] = kept.get("primary") or live["primary"] or ""

    def _yield_to_inventory(self) -> None:
        """What the inventory has said once is the inventory's from then on, and goes when it is taken out."""
        kept, item, link = self.kept, self.item, self.link
        own = [*map(addresses.ip, link["addresses"])]
        gone = kept.get("replaced", [])
        if self.stored and item["bare"]:
            gone = gone + [each for each in kept.get("addresses", []) if ":" not in each]
        kept["addresses"] = [
            each for each in kept.get("addresses", []) if addresses.ip(each) not in own and each not in gone
        ]
        if link["master"]:  # Those that the bond has are not lost.
            bond = next(each for each in self.context.settings["ipoib"]["interfaces"] if each["name"] == link["master"])
            kept["addresses"] = [each for each in kept["addresses"] if each not in addresses.of(bond)]
        newly_static = bool(self.stored and item["address"] and item["address"] not in self.stored["addresses"])
        kept["dhcp"] = kept.get("dhcp", False) and not (item["dhcp"] or item["bare"] or link["master"] or newly_static)
        link["addresses"] += kept["addresses"]
        link["dhcp"] = link["dhcp"] or kept["dhcp"]
        kept["lease"] = kept.get("lease", False) and link["dhcp"]

        metrics = kept.get("metrics", {}) | {
            route["to"]: route["metric"] for route in kept.get("routes", []) if is_replaced(route, link["routes"])
        }
        kept["metrics"] = {to: metric for to, metric in metrics.items() if to in item["open_metrics"]}
        for route in link["routes"]:
            route["metric"] = kept["metrics"].get(route["to"], route["metric"])
        kept["routes"] = [route for route in kept.get("routes", []) if not self._is_listed(route)]
        link["routes"] += kept["routes"]
        ruled = [(rule["from"], rule["table"]) for rule in link["rules"]]
        kept["rules"] = [rule for rule in kept.get("rules", []) if (rule["from"], rule["table"]) not in ruled]
        link["rules"] += kept["rules"]

        kept["dns"] = kept.get("dns", []) if item["dns"] is None else []
        kept["dns_search"] = kept.get("dns_search", []) if item["dns_search"] is None else []
        for key in ("dns", "dns_search"):
            if kept[key]:
                link[key] = kept[key]
        kept["zone"] = "" if item["zone"] else kept.get("zone", "")
        if kept["zone"]:
            link["zone"] = kept["zone"]
        kept["primary"] = (
            kept.get("primary", "") if not item["primary"] and kept.get("primary") in link["members"] else ""
        )
        link["primary"] = link["primary"] or kept["primary"] or None

    def _is_listed(self, route: Route) -> bool:
        """Of several routes to one place, such as a backup with a higher metric, the inventory's replace their like."""
        rivals = [each for each in self.kept["routes"] if is_replaced(each, [route])]
        own = [each for each in self.link["routes"] if is_replaced(each, [route])]
        return any(len(rivals) == 1 or each["via"] == route["via"] or each["metric"] == route["metric"] for each in own)

    def _overrules(self, line: str) -> bool:
        """Whether a kept line would set the mode, the MTU or a route otherwise than the inventory does."""
        item, name = self.item, re.escape(self.link["name"])
        if re.match(r"(pre-|post-)?down\b", line):
            return False
        own = rf"(?:{name}|\$\{{?IFACE\}}?)"
        modes = re.findall(rf"\b(connected|datagram)\b[^;&]*/{own}/mode", line)
        mtus = re.findall(rf"\b(?:set (?:dev )?|ifconfig ){own} (?:up )?mtu ([0-9]+)", line)
        return (
            any(item["mode"] not in (None, mode) and not item["open_mode"] for mode in modes)
            or any(item["mtu"] not in (None, int(mtu)) for mtu in mtus)
            or any(
                route["to"] in line and "table" not in line.lower() for route in item["routes"] if "table" not in route
            )
        )

    def _refuse_stranded(self) -> None:
        """What is kept must still work with the inventory's addresses, bond and backend."""
        kept, link = self.kept, self.link
        own = [*map(addresses.ip, link["addresses"])]
        reach = link["addresses"] + [route["to"] for route in link["routes"] if not route["via"]]
        before = kept.get("replaced", []) + (self.stored["addresses"] if self.stored else [])
        stranded = [
            f"the route to {route['to']}" + (f" via {route['via']}" if route["via"] else "")
            for route in kept["routes"]
            if link["master"]
            or ("src" in route and route["src"] not in own)
            or (route["via"] and addresses.reaches(before, route["via"]) and not addresses.reaches(reach, route["via"]))
        ]
        stranded += [f"the rule for {rule['from']}" for rule in kept["rules"] if rule["from"] not in own]
        stranded += [f"the address {each}" for each in kept["addresses"] if link["master"]]
        gone = "|".join(re.escape(addresses.ip(each)) for each in before if addresses.ip(each) not in own)
        for _place, line in kept.get("lines", []):
            if (
                kept["backend"] != self.backend
                or self._overrules(line)
                or (gone and re.search(rf"(?<![\w.])({gone})(?![\w.])", line))
            ):
                stranded.append(f"`{' '.join(line.split())}`")
        if kept.get("backend") != self.backend:
            kept.pop("profile", None)
        if stranded:
            reason = f"it has from before what does not fit its new settings: {'; '.join(stranded)}"
            self._refuse(reason, "List under addresses, routes and rules what it is to have")


def summary(kept: Kept) -> list[str]:
    """For a notice."""
    found = [*kept.get("addresses", ()), *["DHCP"] * kept.get("dhcp", False)]
    found += [f"the route to {route['to']}" for route in kept.get("routes", ())]
    found += [f"the rule for {rule['from']}" for rule in kept.get("rules", ())]
    found += ["its name servers"] * bool(kept.get("dns") or kept.get("dns_search"))
    found += [f"the zone {kept['zone']}"] if "zone" in kept else []
    return found + ["its other lines"] * bool(kept.get("lines"))
