# SPDX-License-Identifier: GPL-3.0-or-later
"""Several interfaces in one IP subnet, with nothing to keep their traffic apart."""

from ipaddress import IPv4Address, IPv4Interface, IPv4Network
from typing import Dict, Iterator, List, Tuple

from ..._facts.types import (
    Interface,
)
from ..finding import Found, Kind
from ..node import Node, addresses

UNROUTED = Kind(
    "rails-without-routing",
    "ipoib",
    "warning",
    when="Two interfaces share an IPv4 subnet, and lack source routing rules or the ARP settings.",
    cause="Linux answers ARP for any address on any interface and sends through the first, "
    "so RDMA connections reach the wrong port or fail.",
    fix="Declare the rails in `ipoib_interfaces` and run site.yml. By hand, give each `arp_ignore=1`, "
    "`arp_announce=2`, a routing table and an `ip rule from` its address.",
)


def check(node: Node) -> Iterator[Found]:
    subnets: Dict[IPv4Network, Dict[str, Tuple[Interface, IPv4Address]]] = {}
    for interface in node.interfaces:
        for address in (IPv4Interface(each) for each in addresses(interface) if ":" not in each):
            if interface.get("up") and address.network.prefixlen < 32:
                subnets.setdefault(address.network, {}).setdefault(interface["name"], (interface, address.ip))
    for subnet, rails in subnets.items():
        faults = _faults(node, rails) if len(rails) > 1 else []
        if faults:
            yield UNROUTED.found(", ".join(rails), f"they share {subnet}; {'; '.join(faults)}")


def _faults(node: Node, rails: Dict[str, Tuple[Interface, IPv4Address]]) -> List[str]:
    faults = []
    sources = node.facts.get("rule_sources")
    rules = [IPv4Network(each, strict=False) for each in sources or []]
    unruled = [name for name, (_interface, ip) in rails.items() if not any(ip in rule for rule in rules)]
    # One rail can do with the main table.
    if len(unruled) > 1:
        unread = "the routing rules could not be read"
        faults.append(unread if sources is None else f"no routing rule selects {', '.join(unruled)}")
    answering = [name for name, (each, _ip) in rails.items() if each.get("arp_ignore") == each.get("arp_filter") == 0]
    if answering:
        faults.append(f"arp_ignore is 0 on {', '.join(answering)}")
    return faults
