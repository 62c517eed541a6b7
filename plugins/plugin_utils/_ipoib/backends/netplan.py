# SPDX-License-Identifier: GPL-3.0-or-later
"""Netplan. It has no key for a child: udev makes them for networkd, and NetworkManager gets its own keys."""

from __future__ import annotations

import json
import re

from ....module_utils._ipoib.types import Link
from ....module_utils._system.files import File
from ..readers import yaml_text
from ..readers.netplan import documents
from ..readers.yaml_text import below
from ..types import Context
from .common import Files, View, file, runs, view

FILE = "/etc/netplan/90-ibstack-ipoib.yaml"
NEWEST = (999, 0)


def usable(context: Context) -> bool:
    renderer_runs = driver(context) == "netplan-networkd" or runs(context, "NetworkManager")
    return "netplan" in context.probe["programs"] and renderer_runs


def is_managed(context: Context) -> bool:
    named = [below(document, "network").get("renderer") for document in documents(context.probe["shared"]).values()]
    return [None, *filter(None, named)][-1] == "NetworkManager"


def driver(context: Context) -> str:
    return "netplan-networkmanager" if is_managed(context) else "netplan-networkd"


def files(links: list[Link], context: Context) -> Files:
    release = re.search(r"(\d+)\.(\d+)", " ".join(context.packages.get("netplan.io", ())))
    version = (int(release[1]), int(release[2])) if release else NEWEST
    managed, views = is_managed(context), [view(link, "netplan") for link in links]
    found = {FILE: _with_kept(file("netplan.yaml", "0600", links=views, managed=managed, version=version), views)}
    for link in links:
        if link["addresses"] and not managed:
            found[f"/etc/systemd/network/10-netplan-{link['name']}.network.d/ibstack.conf"] = file("networkd-keep.conf")
    return found


def _with_kept(ours: File, links: list[View]) -> File:
    if not any(lines for link in links for lines in link["lines"].values()):
        return ours
    text = ours["content"] or ""
    document = yaml_text.value(yaml_text.parse(text))
    for link in links:
        entry = below(document, "network", "bonds" if link["members"] else "ethernets", link["name"])
        for key, lines in link["lines"].items():
            for line in lines:
                entry[key] = yaml_text.merge(entry.get(key, ""), json.loads(line))
        if isinstance(listed := entry.get("addresses"), list):  # One with options is listed once, with them.
            entry["addresses"] = [each for each in listed if not any(str(each) in below(other) for other in listed)]
    return {**ours, "content": text.partition("\n")[0] + "\n" + yaml_text.dump(document)}
