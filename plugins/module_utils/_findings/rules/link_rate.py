# SPDX-License-Identifier: GPL-3.0-or-later
"""A link that is slower or narrower than declared."""

from typing import Iterator

from ..finding import Found, Kind
from ..node import Node

# From NDR on, one lane of a split port is a link that people choose.
ONE_LANE_IS_NORMAL = ("NDR", "XDR")

SLOW = Kind(
    "link-slow",
    "link",
    "error",
    when="A link is below `rate_gbps` or `width` in `ib_health_expect`. "
    "A warning on a link beyond the declared `ports`, and info for a one-lane link where nothing is declared.",
    cause="The link came up below its rate: a bad or slower cable, or a switch port that is limited or split.",
    fix="Reseat or replace the cable. `iblinkinfo` shows what both ends could do.",
    # A port below the rate of the broadcast group cannot join it.
    explains=("ipoib-no-carrier",),
)
UNKNOWN = Kind(
    "rate-not-checked",
    "link",
    "warning",
    when="A rate or width is declared, and that of an expected link cannot be read.",
    cause="The kernel does not know this link's width, or the capture leaves it out.",
    fix="Read the rate with `ibstat`, and update the kernel or the driver stack.",
)


def check(node: Node) -> Iterator[Found]:
    wanted = {"rate_gbps": node.expect.rate_gbps, "width": node.expect.width}
    declared = {key: least for key, least in wanted.items() if least}
    words = " and ".join(f"{least:g}{'X' if key == 'width' else ' Gb/s'}" for key, least in declared.items())
    for port in node.rails:
        if not port.linked:
            continue
        lanes = f" ({port.facts['width']}X {port.facts['speed']})" if port.facts["width"] else ""
        actual = f"{port.facts['rate_gbps']} Gb/s{lanes}"
        has = {"rate_gbps": port.facts["rate_gbps"], "width": port.facts["width"]}
        if any((has[key] or least) < least for key, least in declared.items()):
            severity = "error" if port.expected or not node.expect.counted else "warning"
            yield SLOW.found(port.name, f"{actual}, expected {words}", severity=severity, ports=[port.name])
        elif port.expected and any(has[key] is None for key in declared):
            yield UNKNOWN.found(port.name, f"expected {words}, and could not read it", ports=[port.name])
        elif not declared and port.facts["width"] == 1 and port.facts["speed"] not in ONE_LANE_IS_NORMAL:
            yield SLOW.found(port.name, f"{actual}: one lane only", severity="info", ports=[port.name])
