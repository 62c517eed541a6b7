# SPDX-License-Identifier: GPL-3.0-or-later
"""The fewest moves that turn the cables that are there into those that are wanted."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .wiring import Cable, Socket


class Move(NamedTuple):
    """A cable's end at `stays` is right. Its other end is at `found`, and belongs at `wanted`."""

    stays: Socket
    found: Socket
    wanted: Socket


@dataclass
class Difference:
    swaps: list[tuple[Move, Move]] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)
    missing: list[Cable] = field(default_factory=list)
    extra: list[Cable] = field(default_factory=list)


def between(wanted: list[Cable], found: list[Cable], firm: Callable[[Socket], bool]) -> Difference:
    """The lists have no cable in common. Where there is a choice, the ends that are `firm` stay."""
    difference, lacking = Difference(), set(wanted)
    for chain, closed in _chains(wanted, found):
        shifted = chain[1:] + chain[:1] if closed else chain[1:]
        options = [list(zip(each[::2], each[1::2], strict=False)) for each in (chain, shifted)]
        pairs = max(options, key=lambda pairs: (len(pairs), sum(firm(_shared(*pair)) for pair in pairs)))
        moves = [_move(*sorted(pair, key=lacking.__contains__)) for pair in pairs]
        if closed and len(moves) == 2:
            difference.swaps.append((moves[0], moves[1]))
        else:
            difference.moves += moves
        paired = {cable for pair in pairs for cable in pair}
        for cable in chain:
            if cable not in paired:
                (difference.missing if cable in lacking else difference.extra).append(cable)
    return difference


def _shared(one: Cable, other: Cable) -> Socket:
    return one[0] if one[0] in other else one[1]


def _other(cable: Cable, socket: Socket) -> Socket:
    return cable[1] if cable[0] == socket else cable[0]


def _move(found: Cable, wanted: Cable) -> Move:
    stays = _shared(found, wanted)
    return Move(stays, _other(found, stays), _other(wanted, stays))


def _chains(wanted: list[Cable], found: list[Cable]) -> Iterator[tuple[list[Cable], bool]]:
    """A socket has one cable of each kind at most, so they form chains in which the kinds take turns, or rings."""
    at = [{socket: cable for cable in cables for socket in cable} for cables in (wanted, found)]
    seen: set[Cable] = set()

    def onward(socket: Socket, kind: int) -> Iterator[Cable]:
        while (cable := at[kind].get(socket)) and cable not in seen:
            seen.add(cable)
            yield cable
            socket, kind = _other(cable, socket), 1 - kind

    for kind, cables in enumerate((wanted, found)):
        for cable in cables:
            if cable not in seen:
                seen.add(cable)
                after, before = list(onward(cable[1], 1 - kind)), list(onward(cable[0], 1 - kind))
                closed = not before and len(after) % 2 == 1 and cable[0] in after[-1]
                yield [*reversed(before), cable, *after], closed
