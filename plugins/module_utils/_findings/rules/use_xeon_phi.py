# SPDX-License-Identifier: GPL-3.0-or-later
"""Xeon Phi cards, and the daemon that relays their InfiniBand traffic."""

from typing import Iterator

from ..finding import Found, Kind
from ..node import Node

NOT_ONLINE = Kind(
    "coprocessor-not-online",
    "use",
    "error",
    when="A Xeon Phi is not online, or a host in `ib_xeon_phi` shows none. A warning outside that group.",
    cause="The card has not booted: the mpss service is stopped, or the card's image or flash does not fit it.",
    fix="Run `systemctl start mpss`, then `micctrl --status`. The card's messages are in `dmesg`.",
    explains=("mpxyd-down",),
)
MPXYD = Kind(
    "mpxyd-down",
    "use",
    "error",
    when="A host with a Xeon Phi has mpxyd installed and not running. A warning outside `ib_xeon_phi`.",
    cause="Without the proxy daemon, MPI on the cards cannot use the proxy path to the adapter.",
    fix="Run `systemctl start ofed-mic mpxyd`, or site.yml.",
)


def check(node: Node) -> Iterator[Found]:
    cards = node.facts.get("coprocessors") or []
    severity = "error" if node.expect.xeon_phi else "warning"
    if node.expect.xeon_phi and not cards:
        cause = "The `mic` module is not loaded, or no card is fitted."
        yield NOT_ONLINE.found("host", "it is in ib_xeon_phi and shows no card", cause=cause)
    for card in cards:
        if card["state"] != "online":
            yield NOT_ONLINE.found(card["name"], f"its state is {card['state'] or 'unreadable'}", severity=severity)
    mpxyd = node.services.get("mpxyd")
    if cards and mpxyd and mpxyd["running"] is False:
        yield MPXYD.found("mpxyd", "it is installed and no such process runs", severity=severity)
