# SPDX-License-Identifier: GPL-3.0-or-later
"""What the backends share, and the files that all of them need."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from typing import Any, TypedDict

from ....module_utils._ipoib.marks import MARK
from ....module_utils._ipoib.types import Link, Route, Rule
from ....module_utils._system.files import File
from ..._core.render import render
from ..types import Context

Files = dict[str, File]

# These cannot make a child or set the mode in every release, so udev does it as the port appears.
# network-scripts can only with ifup-ib, which comes and goes with the driver stack.
HELPED_BY_UDEV = ("networkd", "netplan-networkd", "ifupdown", "network-scripts")


class Family(TypedDict):
    address: str | None
    further: list[str]
    dns: list[str]
    routes: list[Route]
    rules: list[Rule]
    bits: int


class View(Link):
    """A link with its addresses, routes and rules sorted by family.

    One that is `inherited` from this backend's own files gets none of the role's preferences: it has its kept `lines`,
    by place, and else the backend's defaults.
    """

    v4: Family
    v6: Family
    inherited: bool
    lease: bool
    profile: str | None
    lines: dict[str, list[str]]


def file(template: str, mode: str = "0644", **values: Any) -> File:
    header = f"# {MARK}. Change the inventory, not this file.\n"
    return {"content": header + render("ipoib", f"{template}.j2", **values), "mode": mode}


def view(link: Link, backend: str) -> View:
    def family(six: bool) -> Family:
        own = [each for each in link["addresses"] if (":" in each) == six]
        return {
            "address": own[0] if own else None,
            "further": own[1:],
            "dns": [each for each in link.get("dns", ()) if (":" in each) == six],
            "routes": [each for each in link["routes"] if (":" in each["to"]) == six],
            "rules": [each for each in link["rules"] if (":" in each["from"]) == six],
            "bits": 128 if six else 32,
        }

    kept = link.get("kept", {})
    inherited = kept.get("backend") == backend
    lines: dict[str, list[str]] = defaultdict(list)
    for place, line in kept.get("lines", ()) if inherited else ():
        lines[place].append(line)
    optional: Link = {"dns": [], "dns_search": [], "zone": "", **link}
    return {
        **optional, "v4": family(False), "v6": family(True), "inherited": inherited, "lease": kept.get("lease", False),
        "profile": kept.get("profile") if inherited else None, "lines": lines,
    }  # fmt: skip


def with_assignments(ours: File, lines: list[str], needed: Collection[str]) -> File:
    """The kept lines replace ours, except for the names that the link's settings have `needed`."""
    kept = {line.partition("=")[0]: line for line in lines if line.partition("=")[0] not in needed}
    own = [line for line in (ours["content"] or "").split("\n")[:-1] if line.partition("=")[0] not in kept]
    return {**ours, "content": "\n".join([*own, *kept.values(), ""])}


def bond_options(link: View) -> str:
    given = {"mode": "active-backup", "miimon": "100"} | dict(
        line.partition("=")[::2] for line in link["lines"]["bond"]
    )
    if given.get("arp_interval", "0") != "0" and given["miimon"] == "100":
        del given["miimon"]  # The kernel uses one monitor, the last that is set.
    return " ".join(f"{name}={value}" for name, value in (given | {"primary": link["primary"] or ""}).items() if value)


def runs(context: Context, unit: str) -> bool:
    """Now and after a reboot. In an image nothing runs yet."""
    units = context.probe["units"]
    return unit in units["enabled"] and (unit in units["active"] or not context.common["activate"])


def files(links: list[Link], driver: str) -> Files:
    found = {}
    helped = [] if driver not in HELPED_BY_UDEV else [(link, _commands(link, links)) for link in links]
    helped = [(link, commands) for link, commands in helped if commands]
    named = [link for link in links if link["match"]]
    if helped or named:
        # After 80-net-setup-link, which picks a name, and before 99-systemd, which announces it.
        found["/etc/udev/rules.d/81-ibstack-ipoib.rules"] = file("udev.rules", named=named, helped=helped)
    if any(link["sysctl"] for link in links):
        found["/etc/sysctl.d/90-ibstack-ipoib.conf"] = file("sysctl.conf", links=links)
    if driver.endswith("networkmanager"):
        found["/etc/NetworkManager/conf.d/90-ibstack-ipoib.conf"] = file("networkmanager.conf", links=links)
    return found


def _commands(link: Link, links: list[Link]) -> list[tuple[str, str]]:
    """The sysfs files to write as a link appears, with their values."""
    mode = [("mode", "connected")] if link["mode"] == "connected" and not link["members"] else []
    return mode + [("create_child", child["pkey"] or "") for child in links if child["parent"] == link["name"]]
