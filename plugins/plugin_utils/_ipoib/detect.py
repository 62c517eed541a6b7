# SPDX-License-Identifier: GPL-3.0-or-later
"""Choose the backend, and the driver that reads its files on this host."""

from __future__ import annotations

from typing import Protocol

from ...module_utils._ipoib.definitions import INTERFACES
from ...module_utils._ipoib.types import Link
from .backends import ifcfg, ifupdown, netplan, networkd, networkmanager, wicked
from .backends.common import Files
from .claims import Claim
from .readers.netplan import documents
from .types import Context


class Backend(Protocol):
    """A module of `backends/`."""

    def usable(self, context: Context) -> bool:
        """Whether it runs the network on this host."""

    def driver(self, context: Context) -> str:
        """The program that reads its files there."""

    def files(self, links: list[Link], context: Context) -> Files:
        """The files that define these interfaces."""


BACKENDS: dict[str, Backend] = {
    "netplan": netplan,
    "wicked": wicked,
    "networkmanager": networkmanager,
    "ifcfg": ifcfg,
    "networkd": networkd,
    "ifupdown": ifupdown,
}


def backend(context: Context, claims: list[Claim]) -> str:
    usable = [name for name, each in BACKENDS.items() if each.usable(context)]
    chosen = context.settings["ipoib"]["backend"]
    if chosen == "auto":
        chosen = _detected(context, usable, claims)
    if chosen not in usable and context.common["activate"] and context.settings["ipoib"]["interfaces"]:
        remedy = f"Choose {' or '.join(usable)}" if usable else "Install, enable and start a network manager"
        reason = f"{chosen} does not run the network on this host"
        context.refuse("ipoib_backend", context.settings["ipoib"]["backend"], reason, remedy)
    return chosen


def _detected(context: Context, usable: list[str], claims: list[Claim]) -> str:
    """What we used before; else what holds the interface now; else what runs; else the distribution's habit."""
    earlier = [link["backend"] for link in context.probe["state"]["links"].values()]
    habit = _habit(context)
    in_use = [name for name in usable if name != "netplan" or documents(context.probe["shared"])]
    held = [claim.backend for claim in claims]
    candidates = earlier + held + (["ifcfg"] if habit == "ifcfg" else [])
    return next(iter([name for name in candidates if name in usable] + in_use + usable + earlier + held), habit)


def _habit(context: Context) -> str:
    system = context.system
    major = int(system.get("major") or 99)
    if system["family"] == "redhat":
        return "ifcfg" if major < 9 else "networkmanager"
    if system["family"] == "suse":
        return "wicked" if major < 16 or major == 42 else "networkmanager"
    if system["distribution"] == "ubuntu":
        return "netplan"
    return "ifupdown" if INTERFACES in context.probe["shared"] else "networkd"


def old_driver(context: Context, name: str) -> str | None:
    """The driver of a backend that holds a link now, if it can still be asked to let go."""
    return BACKENDS[name].driver(context) if BACKENDS[name].usable(context) else None
