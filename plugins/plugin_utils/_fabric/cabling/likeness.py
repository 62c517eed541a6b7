# SPDX-License-Identifier: GPL-3.0-or-later
"""Which hosts, or switches, are cabled to much the same switches."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping

# The groups that a switch leads to and that are tried, largest first. It keeps a fabric with no pattern linear.
_TRIED = 8


def groups(switches: Mapping[str, frozenset[str]]) -> list[list[str]]:
    """Those with the same switches, and with them the few that share at least half of theirs with twice as many."""
    same: dict[frozenset[str], list[str]] = defaultdict(list)
    for name, own in switches.items():
        same[own].append(name)
    found: dict[frozenset[str], list[str]] = {}
    at: dict[str, list[frozenset[str]]] = defaultdict(list)
    for own, names in sorted(same.items(), key=lambda item: -len(item[1])):
        shared = Counter(other for switch in sorted(own) for other in at[switch] if len(same[other]) >= 2 * len(names))
        nearest, number = max(shared.items(), key=lambda item: item[1], default=(own, 0))
        if number and 2 * number >= len(own):
            found[nearest] += names
        else:
            found[own] = list(names)
            for switch in own:
                at[switch] = [*at[switch], own][:_TRIED]
    return list(found.values())
