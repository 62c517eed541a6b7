# SPDX-License-Identifier: GPL-3.0-or-later
"""Lay the rows of a plan over the fabric: which socket each written end is."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import cached_property

from .. import model
from ..model import ADAPTER, SWITCH
from . import panel
from .names import Names, guid_in
from .plan_file import Row, Written, refusal
from .wiring import Cable, Socket, Wiring

# From the hosts up, each round recognizes one more tier of switches.
_TIERS = 4
_ADAPTER_PORTS = 2


class Plan:
    """`cables` has each planned cable once. Raises FabricError if the plan contradicts itself or is ambiguous."""

    def __init__(self, rows: list[Row], wiring: Wiring) -> None:
        self.wiring, self._names = wiring, Names(wiring)
        # The nodes that were known by their place and not by their name, with what the plan calls them.
        self.by_place: dict[str, str] = {}
        self._ends = [(row, *ends) for row in rows for ends in ((row.a, row.b), (row.b, row.a))]
        self._fits = {names: self._names.find(*names) for names in {end.names for _row, end, _other in self._ends}}
        self._switches = _switches([end for _row, end, _other in self._ends])
        self._recognized: set[tuple[str, ...]] = set()
        for _round in range(_TIERS):
            if not self._recognize():
                break
        self.cables = self._cables(rows)

    @cached_property
    def devices(self) -> set[str]:
        return {guid for cable in self.cables for guid, _port in cable}

    @cached_property
    def matched(self) -> int:
        return sum(self.wiring.far.get(a) == b for a, b in self.cables)

    def _exact(self, row: Row, end: Written) -> Socket | None:
        """None unless the name fits one node. A factory's description names none, however few have it today."""
        fits = self._fits[end.names]
        if len(fits) != 1:
            return None
        (guid,) = fits
        node = self.wiring.nodes[guid]
        if node["type"] == SWITCH or self.wiring.host(guid) or end.names in self._recognized or guid_in(end.names[-1]):
            return self._socket(row, end, guid)
        return None

    def _socket(self, row: Row, end: Written, guid: str) -> Socket:
        node = self.wiring.nodes[guid]
        if node["type"] == SWITCH:
            port = panel.number(node, end.port) if end.port else None
        elif end.port:
            port = end.port[0] if len(end.port) == 1 else None
        else:
            ports = [each for each in node["ports"] if each["guid"] == guid_in(end.names[-1])] or node["ports"]
            port = min((each["number"] for each in ports), default=1)
        if port is None:
            written = f"the port {_label(end)}, which cannot be placed on" if end.port else "no port for"
            remedy = "Write the number that ibnetdiscover prints"
            raise refusal(row.path, f"line {row.line} has {written} {end.names[-1]}", remedy)
        return guid, port

    def _recognize(self) -> bool:
        """Take an unknown name for the node that is at the end of most of its cables, if the plan has no other for it.

        An unmanaged switch has no name of its own, and neither has the adapter of a host that has not booted.
        """
        unknown = [each for each in self._ends if not self._fits[each[1].names]]
        taken = {guid for fits in self._fits.values() if len(fits) == 1 for guid in fits} if unknown else set()
        votes: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for row, end, other in unknown:
            if socket := self._exact(row, other):
                votes[end.names][self.wiring.far.get(socket, ("", 0))[0]] += 1
        before = len(self.by_place)
        for names, tally in votes.items():
            ((guid, number),) = tally.most_common(1)
            if not guid or guid in taken or number * 2 <= tally.total():
                continue
            switch = self.wiring.is_switch(guid)
            if switch == (names in self._switches) and (switch or not (self.wiring.host(guid) or guid_in(names[-1]))):
                self._fits[names], self.by_place[guid] = {guid: None}, names[-1]
                self._recognized.add(names)
                taken.add(guid)
        return len(self.by_place) > before

    def _loose(self, row: Row, end: Written, other: Socket | None) -> Socket:
        fits, name = self._fits[end.names], end.names[-1]
        if not fits:
            return self._absent(end)
        if other is None or self.wiring.is_switch(next(iter(fits))):
            remedy = "Write a switch's GUID, or a host with its adapter, as in cn001 mlx5_0"
            raise refusal(row.path, f"line {row.line} has {name}, which names no single device", remedy)
        there = self.wiring.far.get(other)
        if there and there[0] in fits and end.port in ((), (there[1],)):
            self.by_place[there[0]] = name
            return there
        if end.port > (_ADAPTER_PORTS,):
            reason = f"line {row.line} has port {_label(end)} of {name}, which has several adapters"
            raise refusal(row.path, reason, "Write the host with its adapter, as in cn001 mlx5_0, and that one's port")
        return self._absent(end, apart=f" at {other}")

    def _absent(self, end: Written, apart: str = "") -> Socket:
        name = end.names[-1]
        if end.names in self._switches:
            guid = self.wiring.add_absent(SWITCH, name)
        else:
            guid = self.wiring.add_absent(ADAPTER, name, None if guid_in(name) else model.host_of(name), apart)
        return guid, _label(end) if len(end.port) > 1 else next(iter(end.port), 1)

    def _cables(self, rows: list[Row]) -> list[Cable]:
        cables: dict[Cable, None] = {}
        used: dict[Socket, tuple[Cable, Row]] = {}
        for row in rows:
            a, b = self._exact(row, row.a), self._exact(row, row.b)
            # A device that is not there comes first: the other end may need it.
            b = b or (None if self._fits[row.b.names] else self._absent(row.b))
            a = a or self._loose(row, row.a, b)
            cable = self.wiring.ordered((a, b or self._loose(row, row.b, a)))
            if cable[0] == cable[1]:
                raise refusal(row.path, f"line {row.line} has the same port at both ends", "Correct one of them")
            for socket in cable:
                known, first = used.setdefault(socket, (cable, row))
                if known != cable and socket[0] in self.wiring.nodes:
                    where = f"line {first.line}" + (f" of {first.path}" if first.path != row.path else "")
                    reason = f"{where} and line {row.line} give {self.wiring.text(socket)} different cables"
                    raise refusal(row.path, reason, "Correct one of them, and name a host with its adapter")
            cables[cable] = None
        return list(cables)


def _switches(ends: list[Written]) -> set[tuple[str, ...]]:
    """Only the plan tells the kind of a device that is not on the fabric: by its ports, and how hosts are written."""
    with_adapters = any(" " in end.names[0] for end in ends)
    return {
        end.names
        for end in ends
        if len(end.port) > 1
        or end.port > (_ADAPTER_PORTS,)
        or (with_adapters and end.port > (1,) and " " not in end.names[0] and not guid_in(end.names[0]))
    }


def _label(end: Written) -> str:
    return "/".join(map(str, end.port))
