# SPDX-License-Identifier: GPL-3.0-or-later
"""What the hosts show of their own pattern: which rails each should have, and the leaf of each rail."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ..._hostlist import natural
from .. import model
from . import likeness
from .wiring import Socket, Wiring

# A pattern takes this many hosts, and this share of their ports.
_ENOUGH, _MOST = 3, 0.75

# An adapter's PCI address or name, and its port.
Rail = tuple[str, int]


class Crossed(NamedTuple):
    port: Socket
    leaf: str
    agree: int
    hosts: int


class Stray(NamedTuple):
    """A leaf that carries one rail, under the spines of another. Rails count from 1."""

    leaf: str
    rail: int
    usual: int
    agree: int
    leaves: int


class Short(NamedTuple):
    """`lacks` has each missing port: its adapter's usual name, its number, and its leaf if the pattern tells."""

    host: str
    has: int
    lacks: list[tuple[str, int, str | None]]
    whole: int
    # The port that it has on each of its other leaves, or 0.
    slot: int | str


class Rails:
    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        self.ports: dict[str, dict[Rail, Socket]] = {}
        self._called: dict[Rail, str] = {}
        # By leaf, the adapters that name no host.
        self._nameless: Counter[str] = Counter()
        # Hosts whose adapters cannot be told apart.
        self._blurred: set[str] = set()
        self._read()
        self._leaves = {
            host: {rail: wiring.far[port][0] for rail, port in own.items()} for host, own in self.ports.items()
        }
        self._units = likeness.groups({host: frozenset(own.values()) for host, own in self._leaves.items()})
        self._whole: dict[str, tuple[frozenset[Rail], int]] = {}
        self._find_short()
        self._homes: dict[str, dict[Rail, str]] = {}
        # By leaf, the number of each rail on it, and how many rails those hosts have.
        self._carried: dict[str, set[tuple[int, int]]] = defaultdict(set)
        self.crossed = [each for unit in self._units for kind in self._kinds(unit) for each in self._cross(kind)]
        self.short = list(self._short())
        self.strays = list(self._stray_leaves())

    def _read(self) -> None:
        wiring = self.wiring
        sockets: dict[str, list[Socket]] = defaultdict(list)
        for leaf, port in wiring.cables:
            if wiring.is_switch(leaf[0]) and not wiring.is_switch(port[0]):
                if host := wiring.host(port[0]):
                    sockets[host].append(port)
                else:
                    self._nameless[leaf[0]] += 1
        slots = self._slots(len(sockets))
        for host in sorted(sockets, key=natural):
            own = self.ports[host] = {}
            for guid, number in sockets[host]:
                name = wiring.adapter(guid)
                rail = slots.get((host, name)) or slots.get(("", name)) or name, int(number)
                if rail in own:
                    self._blurred.add(host)
                    rail = f"{rail[0]} {len(own)}", rail[1]
                own[rail] = guid, number
                self._called.setdefault(rail, name)

    def _slots(self, hosts: int) -> dict[tuple[str, str], str]:
        """PCI addresses by host and adapter, if most hosts told theirs. The others, "", have the most usual ones."""
        observed = self.wiring.fleet.observed
        if 2 * len(observed) <= hosts:
            return {}
        slots = {
            (member.name, device["name"]): pci
            for member in observed
            for device in member.devices()
            if (pci := device.get("pci"))
        }
        usual = Counter((name, pci) for (_host, name), pci in slots.items())
        return slots | {("", name): pci for (name, pci), _number in reversed(usual.most_common())}

    def _find_short(self) -> None:
        """A host's like share its leaves, or its name but for the numbers. With both, half of the ports are enough."""
        families: dict[str, list[str]] = defaultdict(list)
        for host in self.ports:
            families[_family(host)].append(host)
        for groups, neighbours in ((list(families.values()), False), (self._units, True)):
            for hosts in groups:
                kinds = Counter(frozenset(self.ports[host]) for host in hosts)
                usual, number = max(kinds.items(), key=lambda item: (item[1], len(item[0])))
                family = {_family(host) for host in hosts if self.ports[host].keys() == usual}
                for host in hosts if number >= _ENOUGH else ():
                    own = frozenset(self.ports[host])
                    enough = 2 * len(own) + (neighbours and _family(host) in family) > len(usual)
                    fewer = len(own) < len(usual) if host in self._blurred else own < usual
                    if fewer and enough and number >= 2 * kinds[own]:
                        self._whole.setdefault(host, (usual, number))

    def _kinds(self, unit: list[str]) -> Iterator[dict[str, dict[Rail, Rail]]]:
        """The hosts of each model, with their own name for each of its rails. A rare model's go by their order."""
        models: dict[frozenset[Rail], list[str]] = defaultdict(list)
        for host in unit:
            if host not in self._blurred:
                models[self._whole[host][0] if host in self._whole else frozenset(self.ports[host])].append(host)
        kinds: dict[frozenset[Rail], dict[str, dict[Rail, Rail]]] = {}
        commonest: dict[int, frozenset[Rail]] = {}
        for rails, hosts in sorted(models.items(), key=lambda item: -len(item[1])):
            first = commonest.setdefault(len(rails), rails)
            kind = rails if len(hosts) >= _ENOUGH else first
            names = dict(zip(_in_order(kind), _in_order(rails), strict=True))
            kinds.setdefault(kind, {}).update(dict.fromkeys(hosts, names))
        return (hosts for rails, hosts in kinds.items() if len(rails) > 1 and len(hosts) >= _ENOUGH)

    def _cross(self, hosts: dict[str, dict[Rail, Rail]]) -> Iterator[Crossed]:
        votes: dict[Rail, Counter[str]] = defaultdict(Counter)
        for host, names in hosts.items():
            for rail, own in names.items():
                if own in self._leaves[host]:
                    votes[rail][self._leaves[host][own]] += 1
        best = {rail: tally.most_common(1)[0] for rail, tally in votes.items()}
        if sum(number for _leaf, number in best.values()) < _MOST * sum(tally.total() for tally in votes.values()):
            return
        # In a plain fat tree, all ports of a host are on one leaf, and one elsewhere is a second way out.
        railed = len({leaf for leaf, _number in best.values()}) > 1
        for number, rail in enumerate(_in_order(frozenset(best)), 1) if railed else ():
            self._carried[best[rail][0]].add((number, len(best)))
        for host, names in hosts.items():
            homes = self._homes[host] = {own: best[rail][0] for rail, own in names.items() if rail in best}
            off = [rail for rail, own in names.items() if self._leaves[host].get(own) not in (None, homes.get(own))]
            if railed and not (len(off) > 1 and self._renumbered(host)):
                yield from (Crossed(self.ports[host][names[rail]], *best[rail], len(hosts)) for rail in off)

    def _renumbered(self, host: str) -> bool:
        """When an adapter drops off the bus, those after it take over its name. Put their names right."""
        own, homes = self._leaves[host], self._homes[host]
        left = iter(homes.items())
        right = {
            rail: next((its for its, leaf in left if leaf == own[rail]), None) for rail in _in_order(frozenset(own))
        }
        if host not in self._whole or None in right.values():
            return False
        self.ports[host] = {its: self.ports[host][rail] for rail, its in right.items() if its}
        return True

    def _short(self) -> Iterator[Short]:
        for host, (usual, number) in self._whole.items():
            own, homes = self.ports[host], self._homes.get(host, {})
            rails = _in_order(usual.difference(own))[: len(usual) - len(own)]
            if not self._may_be_nameless(host, {homes[rail] for rail in rails if rail in homes}):
                lacks = [(self._called[rail], rail[1], homes.get(rail)) for rail in rails]
                slots = {self.wiring.far[port][1] for port in own.values()}
                yield Short(host, len(own), lacks, number, slots.pop() if len(slots) == 1 < len(own) else 0)

    def _may_be_nameless(self, host: str, leaves: set[str]) -> bool:
        """Whether the missing port may be there under no name. A whole nameless host is on the other leaves too."""
        member, own = self.wiring.fleet.members.get(host), set(self._leaves[host].values())
        others = min((self._nameless[leaf] for leaf in own - leaves), default=0) if leaves else 0
        return not (member and member.facts) and any(self._nameless[leaf] > others for leaf in leaves or own)

    def _stray_leaves(self) -> Iterator[Stray]:
        """Where each rail has spines of its own, they show a swap that is the same on all hosts of a leaf."""
        carried = {leaf: rails.pop() for leaf, rails in self._carried.items() if len(rails) == 1}
        peers = model.switch_peers(self.wiring.fabric) if carried else {}
        for leaves in likeness.groups({leaf: frozenset(peers[leaf]) for leaf in carried if peers.get(leaf)}):
            rail, number = Counter(carried[leaf] for leaf in leaves).most_common(1)[0]
            for leaf in leaves if number >= max(_ENOUGH, _MOST * len(leaves)) else ():
                if carried[leaf] != rail and carried[leaf][1] == rail[1]:
                    yield Stray(leaf, carried[leaf][0], rail[0], number, len(leaves))


def _family(host: str) -> str:
    return re.sub(r"\d+", "0", host.lower())


def _in_order(rails: frozenset[Rail]) -> list[Rail]:
    """A PCI address is hexadecimal, and sorts as it is."""
    return sorted(rails, key=lambda rail: ([rail[0]] if ":" in rail[0] else natural(rail[0]), rail[1]))
