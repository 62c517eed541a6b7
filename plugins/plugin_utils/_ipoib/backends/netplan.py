# SPDX-License-Identifier: GPL-3.0-or-later
"""Netplan. It has no key for a child: udev makes them for networkd, and NetworkManager gets its own keys."""

from __future__ import annotations

import functools
import re
from typing import TYPE_CHECKING, Any

import yaml

from ....module_utils._ipoib.types import Link
from ..types import Context
from .common import Files, file, runs, view

if TYPE_CHECKING:
    from ....module_utils._ipoib.probe import Probe

FILE = "/etc/netplan/90-ibstack-ipoib.yaml"
NEWEST = (999, 0)


def load(text: str) -> Any:
    """From the probe's Latin-1. None if it is not YAML; netplan will say why."""
    try:
        return yaml.load(text.encode("latin-1"), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (yaml.YAMLError, ValueError):
        return None


_cached = functools.lru_cache(maxsize=32)(load)


def documents(probe: Probe) -> dict[str, Any]:
    """The netplan files of others, in the order that netplan reads them."""
    paths = [path for path in probe["shared"] if re.fullmatch(r"/\w+/netplan/.*\.yaml", path)]
    return {path: _cached(probe["shared"][path]) for path in sorted(paths, key=lambda path: path.rpartition("/")[2])}


def section(document: Any, *keys: str) -> dict[str, Any]:
    return below(document, "network", *keys)


def below(document: Any, *keys: str) -> dict[str, Any]:
    """Empty where the file has something else than a mapping."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def usable(context: Context) -> bool:
    renderer_runs = driver(context) == "netplan-networkd" or runs(context, "NetworkManager")
    return "netplan" in context.probe["programs"] and renderer_runs


def driver(context: Context) -> str:
    named = [section(document).get("renderer") for document in documents(context.probe).values()]
    return "netplan-networkmanager" if [None, *filter(None, named)][-1] == "NetworkManager" else "netplan-networkd"


def files(links: list[Link], context: Context) -> Files:
    release = re.search(r"(\d+)\.(\d+)", " ".join(context.packages.get("netplan.io", ())))
    version = (int(release[1]), int(release[2])) if release else NEWEST
    managed = driver(context) == "netplan-networkmanager"
    found = {FILE: file("netplan.yaml", "0600", links=[view(link) for link in links], managed=managed, version=version)}
    for link in links:
        if link["addresses"] and not managed:
            found[f"/etc/systemd/network/10-netplan-{link['name']}.network.d/ibstack.conf"] = file("networkd-keep.conf")
    return found
