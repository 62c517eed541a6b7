# SPDX-License-Identifier: GPL-3.0-or-later
"""Red Hat's ifcfg files, read by NetworkManager's ifcfg-rh plugin or by network-scripts."""

from __future__ import annotations

import re

from ....module_utils._ipoib.definitions import REDHAT
from ....module_utils._ipoib.types import Link
from ..types import Context
from .common import Files, file, runs, view

# Some releases of ifup-ib cut a datagram MTU down to this.
SCRIPTS_MTU = 2044
# The first NetworkManager that reads routing rules.
RULES_SINCE = (1, 18)


def _managed(context: Context) -> bool:
    return runs(context, "NetworkManager") and bool(context.probe["ifcfg_plugin"])


def usable(context: Context) -> bool:
    return _managed(context) or ("network" in context.probe["units"]["enabled"] and context.system["family"] != "suse")


def driver(context: Context) -> str:
    return "network-scripts" if usable(context) and not _managed(context) else "networkmanager"


def files(links: list[Link], context: Context) -> Files:
    """NetworkManager takes rules from the ifcfg file, and ignores the routes of a link that has a rule file."""
    scripts = driver(context) == "network-scripts"
    if not scripts:
        refuse_unread_rules(links, context)
    found = {}
    for link in map(view, links):
        name = link["name"]
        found[f"{REDHAT}ifcfg-{name}"] = file("ifcfg", link=link, scripts=scripts)
        for suffix, family in (("", link["v4"]), ("6", link["v6"])):
            if family["routes"]:
                found[f"{REDHAT}route{suffix}-{name}"] = file("ifcfg-route", name=name, routes=family["routes"])
            if family["rules"] and scripts:
                found[f"{REDHAT}rule{suffix}-{name}"] = file("ifcfg-rule", rules=family["rules"])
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
