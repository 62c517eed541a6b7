# SPDX-License-Identifier: GPL-3.0-or-later
"""The IP addresses that a host has on its IPoIB interfaces."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...module_utils._findings import node
from .fleet import Member

if TYPE_CHECKING:
    from ...module_utils._facts.types import Interface


def addresses(member: Member) -> Iterator[tuple[Interface, str, str]]:
    """Interface, address and network."""
    for interface in member.interfaces():
        for text in node.addresses(interface):
            parsed = ipaddress.ip_interface(text)
            yield interface, str(parsed.ip), str(parsed.network)


def by_port(member: Member) -> Iterator[tuple[tuple[str, int], str, str]]:
    """Device and port number, address and network. A bond's address is on the port of each member."""
    for interface, address, network in addresses(member):
        for port in node.ports_under(interface, member.interfaces()):
            yield port, address, network
