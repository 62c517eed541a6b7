# SPDX-License-Identifier: GPL-3.0-or-later
"""The labels on a switch's panel, where they are not the port numbers that ibnetdiscover prints."""

from __future__ import annotations

from math import prod

from ..model import Node

_QUANTUM, _QUANTUM_2 = "0xd2f0", "0xd2f2"
# By model and number of ports, the parts of one cage: NDR has two halves, and a split-ready profile doubles the ports.
_PARTS = {(_QUANTUM_2, 64): (2,), (_QUANTUM_2, 128): (2, 2), (_QUANTUM, 80): (2,)}


def _layout(switch: Node) -> tuple[int, tuple[int, ...]]:
    """The ports on the panel, and the parts of a cage. An odd last port is the switch's own aggregation node."""
    ports = (switch.get("port_count") or 0) // 2 * 2
    return ports, _PARTS.get((switch.get("device_id") or "", ports), ())


def label(switch: Node, port: int) -> str:
    """`16/1` for port 31 of an NDR switch. Empty where the panel shows the number itself."""
    ports, parts = _layout(switch)
    if not parts or not 0 < port <= ports:
        return ""
    rest, places = port - 1, []
    for size in reversed(parts):
        rest, place = divmod(rest, size)
        places.append(place + 1)
    return "/".join(map(str, [rest + 1, *reversed(places)]))


def number(switch: Node, written: tuple[int, ...]) -> int | None:
    """The port with this label, which may start with the chip's 1. None if this switch has no such label."""
    ports, parts = _layout(switch)
    if len(written) == 1:
        return written[0]
    if not ports:
        return None
    if len(written) == len(parts) + 2 and written[0] == 1:
        written = written[1:]
    if len(written) != len(parts) + 1 or any(place > size for place, size in zip(written[1:], parts, strict=True)):
        return None
    port = 1 + sum((place - 1) * prod(parts[index:]) for index, place in enumerate(written))
    return port if port <= ports else None
