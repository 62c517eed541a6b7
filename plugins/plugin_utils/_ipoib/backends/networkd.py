# SPDX-License-Identifier: GPL-3.0-or-later
"""systemd-networkd. The files sort early, since the first that matches a link is the only one used."""

from __future__ import annotations

from ....module_utils._ipoib.types import Link
from ..readers import netplan
from ..types import Context
from .common import Files, file, runs, view


def usable(context: Context) -> bool:
    # Netplan enables it anew at each boot.
    by_netplan = "systemd-networkd" in context.probe["units"]["active"] and bool(
        netplan.documents(context.probe["shared"])
    )
    return runs(context, "systemd-networkd") or by_netplan


def driver(context: Context) -> str:
    return "networkd"


def files(links: list[Link], context: Context) -> Files:
    primaries = [link["primary"] for link in links]
    found = {}
    for link in (view(each, "networkd") for each in links):
        stem = f"/etc/systemd/network/05-ibstack-{link['name']}"
        found[f"{stem}.network"] = file("networkd.network", link=link, primary=link["name"] in primaries)
        if link["members"]:
            found[f"{stem}.netdev"] = file("networkd.netdev", link=link)
    return found
