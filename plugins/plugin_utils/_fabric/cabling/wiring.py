# SPDX-License-Identifier: GPL-3.0-or-later
"""The cables as they are, by socket and under the names that people use, and the repairs that findings ask for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from ....module_utils._findings.finding import Found, Kind
from .. import model
from ..model import SWITCH, End, Link, Node, Repair, Step
from . import panel

if TYPE_CHECKING:
    from ..fleet import Fleet

# A node's GUID and a port. The port is 0 if unknown, and a plan's own text where no switch is there to explain it.
Socket = tuple[str, int | str]
Cable = tuple[Socket, Socket]


class Wiring:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.fabric = fleet.fabric or model.merge([])
        self.nodes = model.by_guid(self.fabric)
        # Devices that ought to be there, under made-up GUIDs.
        self.absent: dict[str, Node] = {}
        self.cables: list[Cable] = [
            ((link["a"]["guid"], link["a"]["port"]), (link["b"]["guid"], link["b"]["port"]))
            for link in self.fabric["links"]
            if not model.is_aggregation_node(link["b"]["description"])
        ]
        self.far = dict(self.cables) | {b: a for a, b in self.cables}

    def node(self, guid: str) -> Node:
        return self.nodes.get(guid) or self.absent[guid]

    def add_absent(self, kind: str, name: str, host: str | None = None, apart: str = "") -> str:
        """`apart` tells devices of one name apart."""
        guid = f"absent:{name.casefold()}{apart}"
        self.absent.setdefault(guid, {"type": kind, "guid": guid, "description": name, "host": host})
        return guid

    def is_switch(self, guid: str) -> bool:
        return self.node(guid)["type"] == SWITCH

    def host(self, guid: str) -> str | None:
        """As the inventory calls it, if it does."""
        node = self.node(guid)
        if "device" in node and guid in self.fleet.owners:
            return self.fleet.owners[guid]
        return node.get("host") and (self.fleet.named_in(node) or node["host"])

    def adapter(self, guid: str) -> str:
        """`mlx5_0`. Empty if the description has only the host's name."""
        node = self.node(guid)
        return node.get("device") or node["description"].partition(" ")[2].strip()

    @cached_property
    def _labels(self) -> dict[str, str]:
        labels = {node["guid"]: model.switch_label(node["description"]) for node in self.fabric["switches"]}
        uses = Counter(labels.values())
        return {guid: label if uses[label] == 1 else f"{label} {guid}" for guid, label in labels.items() if label}

    def name(self, guid: str) -> str:
        node = self.node(guid)
        if guid in self.absent:
            return node["description"]
        if node["type"] == SWITCH:
            return self._labels.get(guid, guid)
        host = node.get("host") or self.host(guid)
        return f"{host} {self.adapter(guid)}".strip() if host else guid

    def port_text(self, socket: Socket) -> str:
        guid, port = socket
        label = panel.label(self.node(guid), port) if isinstance(port, int) else ""
        return f"{port} (cage {label})" if label else str(port or "")

    def text(self, socket: Socket) -> str:
        return self.name(socket[0]) + (f" port {self.port_text(socket)}" if socket[1] else "")

    def cable_text(self, cable: Cable) -> str:
        return " to ".join(map(self.text, self.ordered(cable)))

    def ordered(self, cable: Cable) -> Cable:
        """As the fabric's links are, with a switch first."""
        a, b = sorted(cable, key=lambda socket: (not self.is_switch(socket[0]), socket[0], str(socket[1]).zfill(3)))
        return a, b

    def _end(self, socket: Socket) -> End:
        node, port = self.node(socket[0]), socket[1] if isinstance(socket[1], int) else 0
        return {"type": node["type"], "guid": node["guid"], "port": port, "description": node["description"]}

    def _link(self, cable: Cable) -> Link:
        a, b = map(self._end, self.ordered(cable))
        return {"a": a, "b": b, "width": None, "speed": None, "rate_gbps": None}

    def step(self, socket: Socket, action: str) -> Step:
        return {"device": self.name(socket[0]), "port": self.port_text(socket), "action": action}

    def found(
        self, kind: Kind, subject: str, evidence: str, *, wrong: Iterable[Cable] = (), wanted: Iterable[Cable] = (),
        steps: Iterable[Step] = (), places: Iterable[str] = (), hosts: Iterable[str] = (),
    ) -> Found:  # fmt: skip
        """A finding on the hosts at the ends of the cables that are to go and to come."""
        wrong, wanted = list(wrong), list(wanted)
        at_ends = filter(None, (self.host(guid) for cable in wrong + wanted for guid, _port in cable))
        found = kind.found(subject, evidence, [*hosts, *at_ends], ports=places)
        found.said["repair"] = Repair(
            wrong=list(map(self._link, wrong)), wanted=list(map(self._link, wanted)), steps=list(steps)
        )
        return found

    def exchange(self, one: Cable, other: Cable) -> tuple[str, Step]:
        """What to do about two cables whose first ends, or just as well their second ends, are swapped.

        It is one step, or the technician would do it twice. Ends on one device are within one person's reach.
        """

        def apart(side: int) -> tuple[bool, bool]:
            here, there = one[side][0], other[side][0]
            return (self.host(here) or here) != (self.host(there) or there), not self.is_switch(here)

        side = min((0, 1), key=apart)
        ends = sorted((one[side], other[side]), key=lambda end: (self.name(end[0]), str(end[1]).zfill(3)))
        words = f"the ends at {self.text(ends[0])} and {self.text(ends[1])}"
        where = ends[0] if self.is_switch(ends[0][0]) else self.ordered((ends[0], self.far[ends[0]]))[0]
        return f"exchange {words}", self.step(where, f"Exchange {words}")
