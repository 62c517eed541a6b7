# SPDX-License-Identifier: GPL-3.0-or-later
"""What the pairs so far prove of each port, as a sender and as a receiver."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from statistics import median_high, median_low

from .options import Options
from .rails import Rail
from .rounds import SIDES, Pair, Side, grouped

Role = tuple[Rail, Side]
OTHER: dict[Side, Side] = {"sender": "receiver", "receiver": "sender"}


class Evidence:
    """A role is `proven` by one pair that passed at the full rate, and `guilty` if it fails with proven partners."""

    def __init__(self, rails: list[Rail], pairs: list[Pair], options: Options) -> None:
        self._options = options
        self.pairs = [pair for pair in pairs if pair.ran]
        self._at_once = Counter((pair.round, side, pair.end(side).host) for pair in pairs for side in SIDES)
        full = [pair for pair in self.pairs if pair.share == 1]
        # Each sender counts with its best result, so that one bad receiver lowers nobody's bar.
        self._usual_gbps = _usual(full, lambda pair: pair.capacity, lambda pair: pair.gbps, max, median_high)
        self._usual_usec = _usual(self.pairs, _latency_class, lambda pair: pair.usec, min, median_low)
        self.shortfalls = {pair: text for pair in self.pairs if (text := self._shortfall(pair))}
        self.provable = _provable(rails)
        self.proven: set[Role] = {
            (pair.end(side), side)
            for pair in full
            for side in SIDES
            if pair not in self.shortfalls and pair.end(OTHER[side]).capacity >= self.provable[pair.end(side)]
        }
        self.failures: dict[Role, list[Pair]] = defaultdict(list)
        for pair in self.shortfalls:
            for side in [pair.fault] if pair.fault else SIDES:
                self.failures[pair.end(side), side].append(pair)
        leaves = grouped(rails, lambda rail: (rail.subnet, rail.leaf)).values()
        self.alone = {rail for leaf in leaves if len({each.host for each in leaf}) == 1 for rail in leaf}
        self.guilty = {role for role in self.failures if self._is_guilty(role)}

    def least_gbps(self, pair: Pair) -> float:
        floor = self._options["min_gbps"]
        floor = self._options["rate_share"] * pair.capacity if floor is None else floor
        usual = self._usual_gbps.get(pair.capacity, 0) if pair.share == 1 else 0
        if pair.capacity and any(self._at_once[pair.round, side, pair.end(side).host] > 1 for side in SIDES):
            # Peers get more than their capacity while a port that shares their slot or their cable is idle.
            usual = min(usual, pair.capacity)
        return max(floor * pair.share, usual * self._options["peer_share"])

    def most_usec(self, pair: Pair) -> float:
        """A pair within a leaf has no right to be slower than those that cross the spines."""
        likes = (self._usual_usec.get((pair.capacity, crosses)) for crosses in (pair.crosses, True))
        return min([self._options["max_latency"], *(each * self._options["latency_factor"] for each in likes if each)])

    def _shortfall(self, pair: Pair) -> str | None:
        if pair.gbps is None or pair.usec is None:
            return pair.failure or "it gave no result"
        if pair.gbps < self.least_gbps(pair):
            return f"{pair.gbps:.4g} Gb/s, where {self.least_gbps(pair):.4g} are due"
        if pair.usec > self.most_usec(pair):
            return f"a latency of {pair.usec:.4g} µs, where {self.most_usec(pair):.4g} is the limit"
        return None

    def _is_guilty(self, role: Role) -> bool:
        """One failure must be within the leaf, or an uplink could be the cause."""
        (rail, side), failures = role, self.failures[role]
        if any(pair.fault for pair in failures):
            return True
        telling = sum((pair.end(OTHER[side]), OTHER[side]) in self.proven for pair in failures)
        local = rail in self.alone or not all(pair.crosses for pair in failures)
        return role not in self.proven and telling >= 2 and local

    def is_open(self, role: Role) -> bool:
        return role not in self.proven and role not in self.guilty

    def unexplained(self) -> list[Pair]:
        """The pairs that fell short with no guilty end."""
        return [pair for pair in self.shortfalls if not any((pair.end(side), side) in self.guilty for side in SIDES)]


def _latency_class(pair: Pair) -> Hashable:
    return pair.capacity, pair.crosses


def _usual(
    pairs: list[Pair],
    like: Callable[[Pair], Hashable],
    value: Callable[[Pair], float | None],
    best: Callable[[list[float]], float],
    middle: Callable[[list[float]], float],
) -> dict[Hashable, float]:
    found = {}
    for key, group in grouped(filter(value, pairs), like).items():
        senders = grouped(group, lambda pair: pair.sender).values()
        found[key] = middle([best([value(pair) or 0 for pair in own]) for own in senders])
    return found


def _provable(rails: list[Rail]) -> dict[Rail, float]:
    """A port's own capacity, or the best that another host on its subnet has."""
    found = {}
    for subnet in grouped(rails, lambda rail: rail.subnet).values():
        best = max(subnet, key=lambda rail: rail.capacity)
        second = max((rail.capacity for rail in subnet if rail.host != best.host), default=0)
        for rail in subnet:
            found[rail] = min(rail.capacity, second if rail.host == best.host else best.capacity)
    return found
