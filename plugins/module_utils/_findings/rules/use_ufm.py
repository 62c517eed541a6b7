# SPDX-License-Identifier: GPL-3.0-or-later
"""UFM's fabric interface."""

from typing import Iterator

from ..finding import Found, Kind
from ..node import Node, addresses

NOT_READY = Kind(
    "ufm-interface-not-ready",
    "use",
    "error",
    when="The interface that gv.cfg names is missing, down or without an IPv4 address.",
    cause="ufmd stops with `Not valid IP address for fabric interface` unless that interface is up with one.",
    fix="Give it an `address` in `ipoib_interfaces` and run site.yml, or correct `fabric_interface` in gv.cfg.",
    explains=("no-subnet-manager",),
)


def check(node: Node) -> Iterator[Found]:
    ufm = node.services.get("ufm")
    if not ufm:
        return
    name = ufm["fabric_interface"]
    interface = node.interface(name)
    if interface is None:
        fault = "does not exist"
    elif interface["up"] is False:
        fault = "is down"
    elif interface["addresses"] is not None and all(":" in each for each in addresses(interface)):
        fault = "has no IPv4 address"
    else:
        return
    ports = [port.name for port in (node.ports_of(interface) if interface else ())]
    yield NOT_READY.found(name, f"{ufm['config']} names it, and it {fault}", ports=ports)
