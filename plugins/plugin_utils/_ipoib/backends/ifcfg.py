# SPDX-License-Identifier: GPL-3.0-or-later
"""Red Hat's ifcfg files, read by NetworkManager's ifcfg-rh plugin or by network-scripts."""

from __future__ import annotations

import re

from ....module_utils._ipoib.definitions import REDHAT, is_yes
from ....module_utils._ipoib.types import Link
from ....module_utils._system.formats import variables
from ..types import Context
from .common import Files, bond_options, file, runs, view, with_assignments

# Some releases of ifup-ib cut a datagram MTU down to this.
SCRIPTS_MTU = 2044
# The first NetworkManager that reads routing rules.
RULES_SINCE = (1, 18)


def _has_scripts(context: Context) -> bool:
    return "network" in context.probe["units"]["enabled"] and context.system["family"] != "suse"


def _has_manager(context: Context) -> bool:
    return runs(context, "NetworkManager") and bool(context.probe["ifcfg_plugin"])


def is_managed(context: Context) -> bool:
    """Interfaces that a site has kept from NetworkManager stay with network-scripts."""
    ours = [link["driver"] == "network-scripts" for link in context.probe["state"]["links"].values()]
    theirs = [variables(each["texts"][0][1]) for each in context.probe["theirs"] if each["backend"] == "ifcfg"]
    apart = any(ours or [not is_yes(keys.get("NM_CONTROLLED") or "yes") for keys in theirs])
    return not _has_scripts(context) or (_has_manager(context) and not apart)


def usable(context: Context) -> bool:
    return _has_manager(context) or _has_scripts(context)


def driver(context: Context) -> str:
    return "networkmanager" if is_managed(context) else "network-scripts"


def files(links: list[Link], context: Context) -> Files:
    """NetworkManager takes rules from the ifcfg file, and ignores the routes of a link that has a rule file."""
    scripts = driver(context) == "network-scripts"
    if not scripts:
        refuse_unread_rules(links, context)
    found = {}
    for link in (view(each, "ifcfg") for each in links):
        name, lines = link["name"], link["lines"]
        needed = ["IPV6INIT", "IPV6ADDR", "IPV6ADDR_SECONDARIES"] * bool(link["v6"]["address"]) + ["BOOTPROTO"] * link[
            "dhcp"
        ]
        needed += ["DEFROUTE"] * any(route["to"] == "0.0.0.0/0" for route in link["routes"])
        ours = file("ifcfg", link=link, scripts=scripts, bond=bond_options(link))
        found[f"{REDHAT}ifcfg-{name}"] = with_assignments(ours, lines["ifcfg"], needed)
        for suffix, family in (("", link["v4"]), ("6", link["v6"])):
            routes, rules = family["routes"], family["rules"] if scripts else []
            if routes or lines[f"route{suffix}"]:
                found[f"{REDHAT}route{suffix}-{name}"] = file(
                    "ifcfg-route", name=name, routes=routes, kept=lines[f"route{suffix}"]
                )
            if rules or lines[f"rule{suffix}"]:
                found[f"{REDHAT}rule{suffix}-{name}"] = file("ifcfg-rule", rules=rules, kept=lines[f"rule{suffix}"])
    cut = [link for link in links if link["mode"] == "datagram" and (link["mtu"] or 0) > SCRIPTS_MTU]
    if scripts and cut:
        found["/etc/systemd/system/network.service.d/ibstack-ipoib.conf"] = file("ifcfg-mtu.conf", links=cut)
    return found


def refuse_unread_rules(links: list[Link], context: Context) -> None:
    """The role would set them in the kernel, and the next boot would lose them."""
    rails = [link["name"] for link in links if link["rules"]]
    release = re.search(r"(\d+)\.(\d+)", " ".join(context.packages.get("NetworkManager", ())))
    if rails and release and (int(release[1]), int(release[2])) < RULES_SINCE:
        reason = f"rails in one subnet need routing rules, which NetworkManager {release[0]} ignores"
        remedy = "Update NetworkManager to 1.18 or later, or give each rail its own subnet"
        context.refuse("ipoib_interfaces", rails, reason, remedy)
