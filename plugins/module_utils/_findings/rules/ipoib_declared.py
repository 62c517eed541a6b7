# SPDX-License-Identifier: GPL-3.0-or-later
"""An interface whose live settings are not the inventory's."""

from typing import Iterator

from ..finding import Found, Kind
from ..node import Node, addresses
from .ipoib_saved import DATAGRAM_MTUS, LOWERED, RAISE

DIFFERS = Kind(
    "ipoib-not-as-declared",
    "ipoib",
    "error",
    when="An interface that is up lacks the address, mode or MTU that `ipoib_interfaces` gives it.",
    cause="The interface was changed by hand, or site.yml has not run since the inventory changed.",
    fix="Run site.yml, or correct `ipoib_interfaces`.",
    explains=("ipoib-settings-differ",),
)


def check(node: Node) -> Iterator[Found]:
    for wanted in node.expect.declared:
        interface = node.interface(wanted.name)
        if not interface or interface["up"] is False:
            continue
        found = []
        lacking = [each for each in wanted.addresses if each not in addresses(interface)]
        if lacking and interface["addresses"] is not None:
            found.append(f"it has {', '.join(addresses(interface)) or 'no address'}, and lacks {', '.join(lacking)}")
        if wanted.mode and interface["mode"] not in (None, wanted.mode):
            found.append(f"its mode is {interface['mode']}, not {wanted.mode}")
        mtu, lowered = interface["mtu"], False
        # The partition's MTU shows only once there is a carrier.
        if wanted.mtu and mtu and mtu != wanted.mtu and interface["carrier"]:
            lowered = not found and interface["mode"] == "datagram" and mtu in DATAGRAM_MTUS and mtu < wanted.mtu
            found.append(f"its MTU is {mtu}, not {wanted.mtu}")
        if found:
            cause, fix = (f"{DIFFERS.cause} {LOWERED}", f"{DIFFERS.fix} {RAISE}") if lowered else (None, None)
            ports = [port.name for port in node.ports_of(interface)]
            yield DIFFERS.found(wanted.name, "; ".join(found), cause=cause, fix=fix, ports=ports)
