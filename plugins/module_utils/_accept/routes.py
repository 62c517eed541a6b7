# SPDX-License-Identifier: GPL-3.0-or-later
"""The cables that the subnet manager routes a pair's traffic over."""

import re
from typing import List, Tuple

from .._subnet.managers import command
from .._system.commands import NOT_FOUND, TIMED_OUT, run

# The GUID and the number of the port at which the traffic arrives.
Hop = Tuple[str, int]
_HOP = re.compile(r"^\[\d+\] -> \{(0x[0-9a-f]{16})\}\[(\d+)\]", re.M)


def trace(device: str, port: int, lids: List[Tuple[int, int]]) -> List[List[Hop]]:
    """One route for each source and destination; empty where it is not known."""
    start, routes = command("ibtracert", device, port), []
    for source, destination in lids:
        answer = run([*start, "-n", str(source), str(destination)], 30)
        if answer.rc in (NOT_FOUND, TIMED_OUT):
            break
        routes.append([] if answer.rc else [(guid, int(number)) for guid, number in _HOP.findall(answer.out)])
    return routes + [[] for _each in lids[len(routes) :]]
