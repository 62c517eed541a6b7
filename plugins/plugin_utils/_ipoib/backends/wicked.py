# SPDX-License-Identifier: GPL-3.0-or-later
"""SUSE's ifcfg files, read by wicked."""

from __future__ import annotations

import re

from ....module_utils._ipoib.definitions import SUSE
from ....module_utils._ipoib.types import Link
from ..types import Context
from .common import Files, bond_options, file, runs, view, with_assignments


def usable(context: Context) -> bool:
    return runs(context, "wicked")


def driver(context: Context) -> str:
    return "wicked"


def files(links: list[Link], context: Context) -> Files:
    found = {}
    for link in (view(each, "wicked") for each in links):
        name, lines = link["name"], link["lines"]
        leases = any(re.match(r"BOOTPROTO=\W?dhcp4?\b", line) for line in lines["ifcfg"])
        ours = file("wicked", link=link, bond=bond_options(link))
        found[f"{SUSE}ifcfg-{name}"] = with_assignments(ours, lines["ifcfg"], ["BOOTPROTO"] * (leases != link["dhcp"]))
        if link["routes"] or lines["route"]:
            found[f"{SUSE}ifroute-{name}"] = file("wicked-route", link=link)
        if link["rules"] or lines["rule"]:
            found[f"{SUSE}ifrule-{name}"] = file("ifcfg-rule", rules=link["rules"], kept=lines["rule"])
    return found
