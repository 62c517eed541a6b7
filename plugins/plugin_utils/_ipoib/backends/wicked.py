# SPDX-License-Identifier: GPL-3.0-or-later
"""SUSE's ifcfg files, read by wicked."""

from __future__ import annotations

from ....module_utils._ipoib.definitions import SUSE
from ....module_utils._ipoib.types import Link
from ..types import Context
from .common import Files, file, runs, view


def usable(context: Context) -> bool:
    return runs(context, "wicked")


def driver(context: Context) -> str:
    return "wicked"


def files(links: list[Link], context: Context) -> Files:
    found = {}
    for link in map(view, links):
        found[f"{SUSE}ifcfg-{link['name']}"] = file("wicked", link=link)
        if link["routes"]:
            found[f"{SUSE}ifroute-{link['name']}"] = file("wicked-route", link=link)
        if link["rules"]:
            found[f"{SUSE}ifrule-{link['name']}"] = file("ifcfg-rule", rules=link["rules"])
    return found
