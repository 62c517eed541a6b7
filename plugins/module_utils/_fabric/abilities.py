# SPDX-License-Identifier: GPL-3.0-or-later
"""What the ports of slow links support and allow. iblinkinfo finds the links in one sweep, and smpquery asks them."""

import re
from collections import Counter
from typing import Dict, List, NamedTuple, Optional, Tuple

from .._subnet.managers import command
from .._system.commands import run
from .._typing import TypedDict
from . import queries

# A line of iblinkinfo -l. Each link has two, one from each end. An aggregation node has no cable.
SLOW_LINK = re.compile(
    r"^(?!.*Aggregation Node)"
    r'(0x[0-9a-f]{16}) ".*" +(\d+) +(\d+)\[[ \d]*\] ==\((.*?)\)==> +(0x[0-9a-f]{16}) +(\d+) +(\d+)\[[ \d]*\] '
    r'".*" \(( *Could be.*)\)$',
    re.M,
)
# Cables have four lanes, whatever the chips could do.
ONLY_WIDER = re.compile(r" *4X .*LinkUp *Could be (8|12)X *")
FIELD = re.compile(r"^Link(Width|Speed)(?:Ext)?(Supported|Enabled)2?:\.*(.*)$", re.M)
SPEEDS = {
    "2.5": "SDR", "5.0": "DDR", "10.0": "QDR", "14.0625": "FDR", "25.78125": "EDR", "53.125": "HDR", "106.25": "NDR",
    "212.5": "XDR",
}  # fmt: skip
MOST_LINKS = 128


class PortAbility(TypedDict):
    """`guid` is a switch's, or that of an adapter's port."""

    guid: str
    port: int
    supported_speeds: List[str]
    enabled_speeds: List[str]
    supported_widths: List[int]
    enabled_widths: List[int]


class End(NamedTuple):
    guid: str
    lid: str
    port: str


def read(device: str, port: int, timeout: float) -> List[PortAbility]:
    links = run([*command("iblinkinfo", device, port), "--node-name-map", "/dev/null", "-l"], timeout)
    smpquery = [*command("smpquery", device, port), "-t", queries.PACKET_MILLISECONDS, "portinfo"]

    def question(end: End) -> Optional[PortAbility]:
        return parse(end, run([*smpquery, end.lid, end.port], queries.TOOL_SECONDS).out)

    return list(queries.ask(slow_ends(links.out), question, queries.deadline()).values())


def slow_ends(text: str) -> List[End]:
    """The rarest kind of slow link comes first, so that a fabric that is slow throughout does not crowd it out."""
    slow: Dict[Tuple[End, ...], str] = {}
    for guid, lid, port, rate, far_guid, far_lid, far_port, could in SLOW_LINK.findall(text):
        if not ONLY_WIDER.fullmatch(rate + could):
            slow[tuple(sorted([End(guid, lid, port), End(far_guid, far_lid, far_port)]))] = rate + could
    tally = Counter(slow.values())
    chosen = sorted(slow, key=lambda ends: tally[slow[ends]])[:MOST_LINKS]
    return [end for ends in chosen for end in ends if end.lid not in ("0", "65535")]


def parse(end: End, text: str) -> Optional[PortAbility]:
    """From the output of smpquery portinfo."""
    said: Dict[str, str] = {}
    for quantity, state, value in FIELD.findall(text):
        said[quantity + state] = said.get(quantity + state, "") + " " + value
    if len(said) < 4:
        return None

    def speeds(field: str) -> List[str]:
        return [SPEEDS[gbps] for gbps in re.findall(r"([\d.]+) Gbps", said[field]) if gbps in SPEEDS]

    def widths(field: str) -> List[int]:
        return sorted(int(lanes) for lanes in re.findall(r"\b(\d+)X", said[field]))

    return {
        "guid": end.guid,
        "port": int(end.port),
        "supported_speeds": speeds("SpeedSupported"),
        "enabled_speeds": speeds("SpeedEnabled"),
        "supported_widths": widths("WidthSupported"),
        "enabled_widths": widths("WidthEnabled"),
    }
