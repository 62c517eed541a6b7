# SPDX-License-Identifier: GPL-3.0-or-later
"""An interface whose live settings are not the saved ones."""

from typing import Dict, Iterator

from ..._facts.types import (
    Interface,
    Profile,
)
from ..finding import Found, Kind
from ..node import Node

DATAGRAM_MTUS = (252, 508, 1020, 2044, 4092)

DIFFERS = Kind(
    "ipoib-settings-differ",
    "ipoib",
    "warning",
    when="An interface with carrier lacks the mode, MTU or an address that its configuration file gives.",
    cause="The interface was changed by hand, or the file was changed and not applied. A reboot will change it.",
    fix="Put the right values in `ipoib_interfaces` and run site.yml, or correct the file and apply it.",
)
NO_CONNECTED_MODE = "The file asks for connected mode, which this driver does not have (enhanced IPoIB)."
LOWERED = "The kernel keeps a datagram MTU within that of the port and of the partition's broadcast group."
RAISE = "Raise the partition's `mtu` in `ib_partitions` to 4096, or save the MTU that the interface has."


def check(node: Node) -> Iterator[Found]:
    for interface in node.interfaces:
        profiles = interface.get("saved") or []
        if not profiles or not interface.get("carrier"):
            continue
        # Several programs may have a file for it. The one in charge is taken to be the nearest.
        profile = min(profiles, key=lambda each: len(_differences(interface, each)))
        differences = _differences(interface, profile)
        if not differences:
            continue
        cause = fix = None
        if "mode" in differences and profile["mode"] == "connected" and interface["connected_capable"] is False:
            cause = NO_CONNECTED_MODE
        elif list(differences) == ["mtu"] and _lowered(interface, profile):
            cause, fix = LOWERED, RAISE
        evidence = f"{'; '.join(differences.values())} ({profile['file']})"
        ports = [port.name for port in node.ports_of(interface)]
        yield DIFFERS.found(interface["name"], evidence, cause=cause, fix=fix, ports=ports)


def _differences(interface: Interface, profile: Profile) -> Dict[str, str]:
    """Further live addresses are no difference: failover software adds them."""
    found = {
        key: f"{key} is {interface[key]}, saved {profile[key]}"
        for key in ("mode", "mtu")
        if None not in (interface[key], profile[key]) and interface[key] != profile[key]
    }
    if interface["addresses"] is not None:
        live = {spelling for each in interface["addresses"] for spelling in (each, each.partition("/")[0])}
        lacking = [each for each in profile["addresses"] if each not in live]
        if lacking:
            found["addresses"] = f"it lacks the saved address {', '.join(lacking)}"
    return found


def _lowered(interface: Interface, profile: Profile) -> bool:
    mtu = interface["mtu"]
    return (
        interface["mode"] == "datagram"
        and mtu in DATAGRAM_MTUS
        and (mtu or 0) < (profile["mtu"] or 0) <= DATAGRAM_MTUS[-1]
    )
