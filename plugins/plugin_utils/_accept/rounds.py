# SPDX-License-Identifier: GPL-3.0-or-later
"""The two rounds that load every rail at once, however many hosts there are.

The rails of a subnet stand in a row, leaf by leaf, and its first half sends to its second. So whole leaves send to
whole leaves, which fills the uplinks and suits a fat tree's routing. The second round sends back, to other partners.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Literal, TypeVar

from .rails import Rail

T = TypeVar("T")
Side = Literal["sender", "receiver"]
SIDES: tuple[Side, ...] = ("sender", "receiver")
LOAD_ROUNDS = 2
# A port that sends and receives at once is not held to its full rate in either direction.
BOTH_WAYS = 0.5
# How far to look for another partner, so that planning stays linear.
REACH = 32
Couple = tuple[Rail, Rail]


@dataclass(eq=False)
class Pair:
    """The fabric owes it `share` of its ports' capacity. `ran` is False while a host has not done its part.

    `failure` is what a program said in place of a result, and `fault` the side that said it of itself.
    """

    sender: Rail
    receiver: Rail
    round: int
    share: float = 1.0
    ran: bool = False
    gbps: float | None = None
    usec: float | None = None
    failure: str | None = None
    fault: Side | None = None

    @property
    def crosses(self) -> bool:
        return _crosses(self.sender, self.receiver)

    @property
    def capacity(self) -> float:
        return min(self.sender.capacity, self.receiver.capacity)

    @property
    def key(self) -> str:
        return f"{self.round} {self}"

    def end(self, side: Side) -> Rail:
        return self.sender if side == "sender" else self.receiver

    def __str__(self) -> str:
        return f"{self.sender} to {self.receiver}"


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> dict[Hashable, list[T]]:
    found: dict[Hashable, list[T]] = defaultdict(list)
    for item in items:
        found[key(item)].append(item)
    return dict(found)


def load_rounds(rails: list[Rail], uplinks: dict[str, float], spine_share: float) -> list[list[Pair]]:
    there: list[Couple] = []
    back: list[Couple] = []
    for subnet in grouped(rails, lambda rail: rail.subnet).values():
        alike = grouped(subnet, lambda rail: rail.rate).values()
        matchings = [matching for group in alike for matching in _matchings(group)]
        first = [couple for matching in matchings for couple in matching]
        odd = _odd_ones(subnet, first)
        there += first + odd
        back += [(b, a) for a, b in [*(couple for matching in matchings for couple in _rotated(matching)), *odd]]
    return [pairs(couples, number, uplinks, spine_share) for number, couples in enumerate((there, back), 1)]


def pairs(couples: list[Couple], number: int, uplinks: dict[str, float], spine_share: float = 1.0) -> list[Pair]:
    """One round. Where a leaf has fewer uplinks than senders, a static route puts whole pairs on one cable."""
    load: dict[tuple[int, str | None], float] = defaultdict(float)
    uses = Counter(rail for couple in couples for rail in couple)
    for couple in couples:
        for way, rail in enumerate(couple if _crosses(*couple) else ()):
            load[way, rail.leaf] += min(each.rate for each in couple)
    found = []
    for couple in couples:
        shares = [BOTH_WAYS if uses[rail] > 1 else 1.0 for rail in couple]
        for way, rail in enumerate(couple if _crosses(*couple) else ()):
            offered = uplinks.get(rail.leaf or "") or math.inf
            shares += [spine_share, 1 / max(1, math.ceil(round(load[way, rail.leaf] / offered, 6)))]
        found.append(Pair(*couple, number, min(shares)))
    return found


def _crosses(one: Rail, other: Rail) -> bool:
    return one.leaf != other.leaf and None not in (one.leaf, other.leaf)


def _crossings(couples: Iterable[Couple]) -> int:
    return sum(_crosses(*couple) for couple in couples)


def _matchings(rails: list[Rail]) -> list[list[Couple]]:
    """A rail keeps to itself, as jobs do, unless more pairs cross when rails are mixed: one may fit on one leaf."""
    apart = [_halves(group) for group in grouped(rails, lambda rail: rail.nth).values()]
    mixed = _parted(_halves(rails))
    crossings = sum(map(_crossings, apart))
    return [mixed] if mixed and _crossings(mixed) > crossings else apart


def _halves(rails: list[Rail]) -> list[Couple]:
    """With the fullest leaf first, only what it has beyond half of all rails stays within a leaf."""
    leaves = sorted(grouped(rails, lambda rail: rail.leaf).values(), key=lambda leaf: (-len(leaf), leaf[0].nth))
    row = [rail for leaf in leaves for rail in leaf]
    return list(zip(row, row[(len(row) + 1) // 2 :], strict=False))


def _parted(couples: list[Couple]) -> list[Couple]:
    """Exchange receivers until no host sends to itself. Empty if that fails."""
    for index in range(len(couples)):
        a, b = couples[index]
        if a.host != b.host:
            continue
        near = [(index + step * sign) % len(couples) for step in range(1, REACH) for sign in (1, -1)]
        fit = [other for other in near if a.host not in (rail.host for rail in couples[other])]
        if not fit:
            return []
        other = max(fit, key=lambda n: _crosses(a, couples[n][1]) + _crosses(couples[n][0], b) - _crosses(*couples[n]))
        couples[index], couples[other] = (a, couples[other][1]), (couples[other][0], b)
    return couples


def _rotated(couples: list[Couple]) -> list[Couple]:
    """Other partners, a leaf further on, if as many pairs then cross."""
    senders, receivers = [a for a, _b in couples], [b for _a, b in couples]
    leaf = sum(rail.leaf == senders[0].leaf for rail in senders)
    for step in (leaf, 1):
        other = _parted(list(zip(senders, receivers[step:] + receivers[:step], strict=True)))
        if step < len(couples) and other and _crossings(other) >= _crossings(couples):
            return other
    return couples


def _odd_ones(rails: list[Rail], couples: list[Couple]) -> list[Couple]:
    """Those left over meet each other, or else use the idle direction of a paired port."""
    paired = {rail for couple in couples for rail in couple}
    left = [rail for rail in rails if rail not in paired]
    idle = [(rail, way) for couple in couples for way, rail in enumerate(couple)] if left else []
    found = []
    while left:
        rail = left.pop()
        mates = [each for each in left if each.host != rail.host]
        mate = max(mates, key=lambda each: (each.rate == rail.rate, _crosses(rail, each)), default=None)
        if mate:
            left.remove(mate)
            found.append((rail, mate))
            idle += [(rail, 0), (mate, 1)]
            continue
        offers = [each for each in idle if each[0].host != rail.host]
        if offers:
            other, way = max(offers, key=lambda each: (each[0].rate >= rail.rate, _crosses(rail, each[0])))
            idle.remove((other, way))
            found.append((other, rail) if way else (rail, other))
    return found
