# SPDX-License-Identifier: GPL-3.0-or-later
"""Switches whose uplinks are fewer, or less evenly spread, than those of their like."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from .. import model
from . import likeness
from .wiring import Socket, Wiring

# So many switches with the same even uplinks are a design of their own.
_ON_PURPOSE = 3

# The number of cables to each switch above, the most first.
_Shape = tuple[int, ...]


class Uneven(NamedTuple):
    """`lacks` has a port of the switch, 0 if the pattern does not tell, and the switch that it should lead to."""

    switch: str
    has: int
    usual: int
    agree: int
    # The cables that it has, and should have, to each switch where they differ.
    spread: dict[str, tuple[int, int]]
    lacks: list[tuple[Socket, str]]


class Uplinks:
    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        self._down = Counter(a[0] for a, b in wiring.cables if not wiring.is_switch(b[0]))
        peers = model.switch_peers(wiring.fabric)
        self._tier = {guid: number for number, tier in enumerate(model.tiers(peers, self._down)) for guid in tier}
        self._up: dict[str, dict[int | str, str]] = defaultdict(dict)
        for (guid, port), (peer, _there) in wiring.far.items():
            if guid in self._tier and self._tier.get(peer, 0) > self._tier[guid]:
                self._up[guid][port] = peer
                self._down[peer] += 1
        self._counts = {guid: Counter(ports.values()) for guid, ports in self._up.items()}
        self._shapes = {guid: tuple(sorted(each.values(), reverse=True)) for guid, each in self._counts.items()}

    def uneven(self) -> Iterator[Uneven]:
        """The like of a switch: its tier and model, under the same switches. One that is alone there has the tier."""
        island = model.islands(self.wiring.fabric)
        kinds: dict[tuple[str, int, str | None], dict[str, frozenset[str]]] = defaultdict(dict)
        for guid, counts in self._counts.items():
            switch = self.wiring.nodes[guid]
            kinds[island[guid], self._tier[guid], switch["device_id"] or switch.get("model")][guid] = frozenset(counts)
        for kind in kinds.values():
            groups = likeness.groups(kind)
            for group in groups:
                yield from self._judge(group, group) if len(group) > 1 else ()
            yield from self._judge([group[0] for group in groups if len(group) == 1], list(kind))

    def _usual(self, shapes: Counter[_Shape]) -> _Shape | None:
        usual = max(shapes, key=lambda shape: (shapes[shape], _is_even(shape), sum(shape)))
        # Where many have lost a cable, those that have lost none still show the design.
        whole = (usual[0],) * len(usual)
        if shapes[whole] > 1:
            return whole
        return usual if 2 * shapes[usual] + _is_even(usual) > shapes.total() else None

    def _judge(self, suspects: list[str], like: list[str]) -> Iterator[Uneven]:
        shapes = Counter(self._shapes[guid] for guid in like)
        usual = self._usual(shapes)
        if usual is None:
            return
        sound = [guid for guid in like if self._shapes[guid] == usual]
        load = median(self._down[guid] for guid in sound)
        above = Counter(peer for guid in sound for peer in self._counts[guid])
        spines = [peer for peer, number in above.items() if 2 * number > len(sound)]
        habits = Counter(pair for guid in sound for pair in self._up[guid].items())
        ports = sorted((port, peer) for (port, peer), number in habits.items() if 2 * number > len(sound))
        for guid in suspects:
            shape, counts = self._shapes[guid], self._counts[guid]
            known = spines if len(spines) == len(usual) and 2 * len(counts.keys() & spines) >= len(counts) else []
            if sum(shape) < sum(usual):
                level = _is_even(shape) and len(shape) == len(usual)
                # A switch with less below it needs less above it.
                in_proportion = sum(shape) * load >= sum(usual) * self._down[guid]
                if in_proportion and (level or 2 * sum(shape) <= sum(usual)):
                    continue
                if level and shapes[shape] >= _ON_PURPOSE:
                    continue
            elif sum(shape) > sum(usual) or not _is_lopsided(shape, usual, [counts[peer] for peer in known]):
                continue
            spread = self._spread(counts, usual, known)
            yield Uneven(guid, sum(shape), sum(usual), len(sound), spread, list(self._lacks(guid, spread, ports)))

    def _spread(self, counts: Counter[str], usual: _Shape, spines: list[str]) -> dict[str, tuple[int, int]]:
        due = dict(zip(sorted(spines, key=lambda peer: -counts[peer]), usual, strict=False))
        pairs = {peer: (counts[peer], due.get(peer, 0)) for peer in (*due, *counts)} if due else {}
        return {peer: pair for peer, pair in pairs.items() if pair[0] != pair[1]}

    def _lacks(
        self, guid: str, spread: dict[str, tuple[int, int]], ports: list[tuple[int | str, str]]
    ) -> Iterator[tuple[Socket, str]]:
        for spine, (has, due) in spread.items():
            off = [port for port, peer in ports if peer == spine and self._up[guid].get(port) != spine]
            yield from (((guid, port), spine) for port in (off if len(off) == due - has else [0] * (due - has)))


def _is_even(shape: _Shape) -> bool:
    return shape[0] == shape[-1]


def _is_lopsided(shape: _Shape, usual: _Shape, to_spines: list[int]) -> bool:
    return shape[0] > usual[0] or min(to_spines, default=usual[-1]) < usual[-1]
