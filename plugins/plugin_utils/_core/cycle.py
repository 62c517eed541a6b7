# SPDX-License-Identifier: GPL-3.0-or-later
"""Plan hosts from the run's store, and keep the books of what they have done and have yet to do."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Literal

from . import refusals, roles
from .context import Play
from .planning import HostPlanner, unfit
from .steps import Step
from .store import CHANGED, DONE, FAILURE, OBSERVATION, PLANS, RUN, SETTINGS, SHARES, Key, Store

# Before a role's steps, between them, and after them.
Stage = Literal["apply", "refresh", "verify"]
# The roles that site.yml may have to run on a host, in order.
WORK: Key[list[str]] = Key("work")
# Under --check: a subnet manager has steps, so no port need be up yet.
FABRIC_WAITS: Key[bool] = Key("fabric-waits")


class Cycle:
    def __init__(self, store: Store, check_mode: bool = False) -> None:
        self.store, self.check_mode = store, check_mode

    def _planner(self, host: str) -> HostPlanner:
        store = self.store
        shares, plans = store.find(SHARES, host) or {}, store.find(PLANS, host) or {}
        settings = store.load(SETTINGS, host)["settings"]
        return HostPlanner(host, settings, store.load(OBSERVATION, host), shares, plans, self.check_mode)

    def _refuse(self, host: str, lines: list[str]) -> str:
        if lines:
            self.store.fail(host, "refused", " ".join(lines))
        return refusals.listing({host: lines})

    def preflight(self, hosts: Sequence[str], selected: Sequence[str]) -> list[str]:
        """Plans every role before the first change. Gives the hosts that are refused."""
        work, groups = {}, {}
        for host in hosts:
            planner = self._planner(host)
            found = unfit(planner.observation["system"]) if roles.changing(selected) else []
            if not found:
                due, found = planner.preflight(selected)
                self.store.save(PLANS, host, planner.plans)
            if not self._refuse(host, found):
                work[host] = {role for role in due if planner.plans[role]["steps"] or planner.uses(role)}
                groups[host] = set(planner.settings["ib_common"]["groups"])
                self._note_managers(planner, selected)
        busy = set().union(*work.values())
        for role in itertools.dropwhile(lambda role: role not in busy, selected):
            for host in work:
                work[host] |= {role} if groups[host] & set(roles.planners()[role].joined_by) else set()
        for host in list(work) if self.check_mode and busy else ():
            # No later task plans again, so the roles that waited for others decide now.
            if self.plan(host, selected, "apply"):
                del work[host]
        for host in hosts:
            self.store.save(WORK, host, roles.in_order(work.get(host, ())))
            self.store.drop(DONE, host)
        return [host for host in hosts if host not in work]

    def plan(self, host: str, selected: Sequence[str], stage: Stage) -> str:
        """Gives the refusals. `refresh` and `verify` are about the first role, and the others are yet to run."""
        reading = self.store.load(SETTINGS, host)
        found = roles.refusals_for(selected, reading["refusals"])
        if found:
            return self._refuse(host, found)
        if self.store.find(OBSERVATION, host) is None:
            # The store already says why, and the summary reports that.
            return f"{host}: the host could not be observed, so nothing can be planned for it."
        planner = self._planner(host)
        if roles.changing(selected) and (found := unfit(planner.observation["system"])):
            return self._refuse(host, found)
        before = self.steps(host, selected[0])
        for role in selected:
            found += planner.plan(role, self._is_final(role, planner))
        self.store.save(PLANS, host, planner.plans)
        left = planner.plans[selected[0]]["steps"]
        if self.check_mode:
            self._note_managers(planner, selected)
        elif stage == "apply":
            if any(planner.plans[role]["steps"] for role in selected):
                self.record(host, selected[0], [])
        else:
            # A file may drop out of a plan only because a package has shown that it belongs elsewhere.
            gone = [step for step in before if step not in left and (stage == "verify" or step.kind != "file")]
            self.record(host, selected[0], gone)
            if roles.changing(selected):
                self.store.stamp(CHANGED)
            if stage == "verify" and left and not found:
                found = [f"the change did not take effect. Still to do: {'; '.join(left)}."]
        return self._refuse(host, found)

    def announce(self, host: str, selected: Sequence[str]) -> None:
        if not self.check_mode and any(self.steps(host, role) for role in selected):
            self.store.stamp(CHANGED)

    def _note_managers(self, planner: HostPlanner, selected: Sequence[str]) -> None:
        busy = any(planner.plans[role]["steps"] for role in selected if roles.planners()[role].play == "managers")
        if self.check_mode and busy and "ib_subnet_managers" in planner.settings["ib_common"]["groups"]:
            self.store.save(FABRIC_WAITS, RUN, True)

    def _is_final(self, role: str, planner: HostPlanner) -> bool:
        play = roles.planners()[role].play
        if not self.check_mode:
            return play == "health" or not planner.waits_for_earlier(role)
        return not planner.waits_for_earlier(role) and not (
            play in ("network", "health") and self.store.find(FABRIC_WAITS)
        )

    def record(self, host: str, role: str, steps: Sequence[Step]) -> None:
        done = self.store.find(DONE, host) or {}
        done[role] = list(dict.fromkeys([*done.get(role, ()), *(change for step in steps for change in step.changes)]))
        self.store.save(DONE, host, done)

    def steps(self, host: str, role: str) -> list[Step]:
        plans = self.store.find(PLANS, host) or {}
        return plans[role]["steps"] if role in plans else []

    def work(self, host: str, play: Play | None) -> list[str]:
        """The roles that the host may need in one play of site.yml. Under --check, those that it does need."""
        found = [role for role in self.store.find(WORK, host) or [] if roles.planners()[role].play == play]
        if found and self.store.find(FAILURE, host) is not None:
            return []
        return [role for role in found if not self.check_mode or self.steps(host, role)]
