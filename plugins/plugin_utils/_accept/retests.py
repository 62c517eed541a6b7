# SPDX-License-Identifier: GPL-3.0-or-later
"""A round for the ports that are neither proven nor guilty, with partners on their own leaf where there are any."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable
from itertools import islice

from .evidence import OTHER, Evidence, Role
from .rails import Rail
from .rounds import REACH, SIDES, Couple, Side

MOST_RETESTS = 8
# After so many failures, only a proven partner can tell anything new.
ENOUGH_FAILURES = 3


def retest(rails: list[Rail], uplinks: dict[str, float], evidence: Evidence) -> list[Couple]:
    """Empty when nothing more can be learnt. No port has two partners, and no leaf more than its uplinks carry."""
    return _Matcher(rails, uplinks, evidence).couples()


class _Matcher:
    def __init__(self, rails: list[Rail], uplinks: dict[str, float], evidence: Evidence) -> None:
        self._uplinks, self._evidence = uplinks, evidence
        self._load: dict[tuple[str | None, Side], float] = defaultdict(float)
        self._failed = {(pair.sender, pair.receiver) for pair in evidence.shortfalls}
        self._busy: set[Rail] = set()
        roles = [(rail, side) for side in SIDES for rail in sorted(rails, key=lambda rail: rail.nth)]
        # The least suspect come first: once proven, they are the partners that convict the rest.
        roles.sort(key=self._failures)
        self._open = [role for role in roles if evidence.is_open(role)]
        self._pools: dict[Hashable, deque[Rail]] = defaultdict(deque)
        for rail, side in (role for role in roles if role not in evidence.guilty):
            for place in (("leaf", rail.leaf), ("capacity", rail.capacity), None):
                self._pools[rail.subnet, place, side, (rail, side) in evidence.proven].append(rail)
        self._mates = {key: list(islice(pool, 2 * REACH)) for key, pool in self._pools.items()}

    def _failures(self, role: Role) -> int:
        return len(self._evidence.failures.get(role, ()))

    def couples(self) -> list[Couple]:
        found = []
        for role in self._open:
            partner = None if role[0] in self._busy else self._partner(role)
            if partner:
                self._busy |= {role[0], partner}
                found.append(_couple(role, partner))
                for leaf, side, gbps in _uplink_use(role, partner):
                    self._load[leaf, side] += gbps
        return found

    def _partner(self, role: Role) -> Rail | None:
        rail, side = role
        # Two ports that have never failed prove each other in one test.
        kinds = (True, False) if self._failures(role) else (False, True)
        for place in (("leaf", rail.leaf), ("capacity", rail.capacity), None):
            keys = {proven: (rail.subnet, place, OTHER[side], proven) for proven in kinds}
            fit = [each for key in keys.values() for each in self._free(key) if self._fits(role, each)]
            fit = [each for each in fit if self._has_room(role, each)]
            if fit:
                return min(fit, key=lambda each: _couple(role, each) in self._failed)
            # A near partner that is busy in this round is worth the wait.
            if any(self._fits(role, each) for key in keys.values() for each in self._mates.get(key, ())):
                break
        return None

    def _fits(self, role: Role, partner: Rail) -> bool:
        rail, other = role[0], (partner, OTHER[role[1]])
        if partner.host == rail.host or partner.capacity < self._evidence.provable[rail]:
            return False
        hopeful = max(self._failures(role), self._failures(other)) < ENOUGH_FAILURES
        return other in self._evidence.proven or (hopeful and _couple(role, partner) not in self._failed)

    def _has_room(self, role: Role, partner: Rail) -> bool:
        return all(
            not self._load[leaf, side] or self._load[leaf, side] + gbps <= self._uplinks.get(leaf or "", 0)
            for leaf, side, gbps in _uplink_use(role, partner)
        )

    def _free(self, key: Hashable) -> list[Rail]:
        """The first few of a pool. Busy ones leave it for good."""
        pool = self._pools[key]
        found: list[Rail] = []
        while pool and len(found) < REACH:
            rail = pool.popleft()
            if rail not in self._busy:
                found.append(rail)
        pool.extendleft(reversed(found))
        return found


def _uplink_use(role: Role, partner: Rail) -> list[tuple[str | None, Side, float]]:
    (rail, side), gbps = role, min(role[0].rate, partner.rate)
    return [] if rail.leaf == partner.leaf else [(rail.leaf, side, gbps), (partner.leaf, OTHER[side], gbps)]


def _couple(role: Role, partner: Rail) -> Couple:
    return (role[0], partner) if role[1] == "sender" else (partner, role[0])
