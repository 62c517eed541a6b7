# SPDX-License-Identifier: GPL-3.0-or-later
"""A child that accepts larger packets than its parent's queues take."""

from typing import Iterator

from ..finding import Found, Kind
from ..node import Node

ABOVE_PARENT = Kind(
    "ipoib-child-mtu",
    "ipoib",
    "warning",
    when="A child on mlx5's enhanced IPoIB has a larger MTU than its parent.",
    cause="The child receives on its parent's queues, which are sized for the parent's MTU, so large packets may be "
    "dropped while small ones pass.",
    fix="Raise the parent's MTU, with `{name: Default, mtu: 4096}` in `ib_partitions`, or lower the child's.",
)


def check(node: Node) -> Iterator[Found]:
    for child in node.interfaces:
        parent, ports = node.interface(child.get("parent")), node.ports_of(child)
        # Only enhanced IPoIB lacks connected mode.
        if not parent or parent["connected_capable"] is not False or not child["carrier"]:
            continue
        if (child["mtu"] or 0) > (parent["mtu"] or 65520) and any(
            port.device["driver"] == "mlx5_core" for port in ports
        ):
            evidence = f"its MTU is {child['mtu']}, and that of {parent['name']} is {parent['mtu']}"
            yield ABOVE_PARENT.found(child["name"], evidence, ports=[port.name for port in ports])
