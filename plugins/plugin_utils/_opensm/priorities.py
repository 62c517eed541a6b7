# SPDX-License-Identifier: GPL-3.0-or-later
"""The managers' priorities. Each keeps its number, so that adding or removing one moves no other."""

from __future__ import annotations

from .._hostlist import fold
from . import files, inherited
from .roster import Roster
from .settings import GROUP
from .types import Own

# 15 is left for UFM, and for a manager that an administrator wants to win.
HIGHEST = 14


class Priorities:
    """`own` has the settings of the inventory's managers. Those that `defer` stay below a manager that is not ours."""

    def __init__(self, roster: Roster, own: dict[str, Own], everyone: list[str], defer: bool) -> None:
        self.roster, self.everyone, self.defer = roster, everyone, defer
        self.given = {host: one["priority"] for host, one in own.items() if one["priority"] is not None}
        # Those that run with opensm's default, and get their numbers ahead of the newcomers.
        self.first: list[str] = []
        remembered = self._remembered()
        remembered |= self._inherited(own, remembered)
        self.numbers = self._assign(remembered)
        self._refuse_clashes(list(own))
        # What a host that was never reached would get is no more than a guess.
        known = [host for host in self.numbers if host in roster.observed or host in remembered]
        self.memory = {host: self.numbers[host] for host in known}

    def _remembered(self) -> dict[str, int]:
        """A host's word on itself counts most. A change to or from `standby` starts afresh."""
        states = {host: one for host, one in self.roster.states.items() if one.get("defers", self.defer) == self.defer}
        found = {host: number for state in states.values() for host, number in state.get("priorities", {}).items()}
        for host, state in states.items():
            view = files.main_view(self.roster.probes[host], self.roster.system(host))
            number = str(state.get("priorities", {}).get(host, dict(view["options"]).get("sm_priority")))
            found.update({host: int(number)} if number.isdecimal() else {})
        return found

    def _inherited(self, own: dict[str, Own], remembered: dict[str, int]) -> dict[str, int]:
        """Those of managers that somebody else set up. Nobody chose a 0, so it gives way to a newcomer."""
        roster, found = self.roster, {}
        for host in own.keys() & roster.probes.keys():
            number = inherited.priority(roster.probes[host], roster.system(host))
            if number is not None and not (own[host]["other_manager"] == "displace" and self._outranked(host, number)):
                found[host] = number
        if set(self.everyone) - {*found, *remembered, *self.given}:
            self.first = [host for host, number in found.items() if not number]
        return {host: number for host, number in found.items() if host not in self.first}

    def _outranked(self, host: str, number: int) -> bool:
        ours = {guid for each in self.everyone for guid in self.roster.guids(each)}
        seen = (one for listed in self.roster.probes[host]["managers"].values() for one in listed or ())
        return any(one["guid"] not in ours and one["priority"] >= number for one in seen)

    def _assign(self, remembered: dict[str, int]) -> dict[str, int]:
        heard = {} if self.roster.states else self.roster.heard_of(self.everyone)
        held = {**{host: one["priority"] for host, one in heard.items()}, **remembered}
        found = dict(self.given)
        for host in self.everyone:
            taken = self.given if host in remembered else found
            if host not in found and host in held and held[host] not in taken.values() and host not in self.first:
                found[host] = held[host]
        rest = sorted((host for host in self.everyone if host not in found), key=lambda host: host not in self.first)
        free = [number for number in range(HIGHEST, -1, -1) if number not in found.values()]
        if self.defer:
            free = free[-len(rest) :]
        else:
            # Below those that are there, so that a newcomer is a standby.
            lowest = min((number for host, number in found.items() if host in held), default=HIGHEST + 1)
            free.sort(key=lambda number: number > lowest)
            above = [host for host, number in zip(rest, free, strict=False) if number > lowest]
            for host in above if remembered else ():
                reason = f"no priority is free below {lowest}, so this manager would outrank one that runs"
                self.roster.cluster.refuse(host, "opensm_priority", None, reason, "Set it, or raise the other's")
        return {**found, **dict(zip(rest, free, strict=False))}

    def _refuse_clashes(self, managers: list[str]) -> None:
        refuse, given = self.roster.cluster.refuse, self.given
        for host in managers:
            twins = [other for other in given if other != host and given[other] == given.get(host)]
            if twins:
                remedy = "Give each manager its own, or leave it out"
                refuse(host, "opensm_priority", given[host], f"{fold(twins)} has the same", remedy)
            if len(self.numbers) < len(self.everyone):
                refuse(host, GROUP, fold(self.everyone), "there are more managers than priorities", "Keep two or three")
