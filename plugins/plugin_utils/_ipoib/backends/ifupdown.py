# SPDX-License-Identifier: GPL-3.0-or-later
"""Debian's ifupdown. One file, since the order of its stanzas matters. Bonds need no ifenslave.

Debian's dhclient refuses IPoIB ("Unsupported device type 32"), so systemd-networkd gets the leases, and only those.
"""

from __future__ import annotations

import fnmatch
import posixpath
import re

from ....module_utils._ipoib.types import Link
from ..types import Context
from . import networkd
from .common import Files, file, view

FILE = "/etc/network/interfaces.d/ibstack-ipoib"


def usable(context: Context) -> bool:
    return "networking" in context.probe["units"]["enabled"] and "ifquery" in context.probe["programs"]


def driver(context: Context) -> str:
    return "ifupdown"


def includes(text: str) -> bool:
    """Whether a file in /etc/network has a line that brings ours in."""
    for directory, target in re.findall(r"^[ \t]*source(-directory)?[ \t]+(\S+)", text, re.M):
        if fnmatch.fnmatch(FILE, posixpath.normpath(posixpath.join("/etc/network", target)) + ("/*" * bool(directory))):
            return True
    return False


def files(links: list[Link], context: Context) -> Files:
    found = {FILE: file("interfaces", links={link["name"]: view(link, "ifupdown") for link in links})}
    if leased := [link | {"mtu": None} for link in links if link["dhcp"]]:
        found |= {path: each for path, each in networkd.files(leased, context).items() if path.endswith(".network")}
        found["/etc/systemd/networkd.conf.d/90-ibstack-ipoib.conf"] = file("networkd.conf")
    return found
