# SPDX-License-Identifier: GPL-3.0-or-later
"""Ask the planners: what to read on a host, and what to do there."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ...module_utils._system.errors import explain
from . import refusals, roles
from .context import Context
from .published import Everything, Settings
from .steps import Plan

if TYPE_CHECKING:
    from ...module_utils._facts.observation import Observation, Wish
    from ...module_utils._system.release import System


def wish(settings: Everything, selected: Sequence[str], skip: Sequence[str] = (), survey: bool = False) -> Wish:
    """Packages, files and units for every role but those in `skip`; probes, which cost more, for the selected."""
    asked = {
        name: (role.survey if survey and role.survey else role.request)(settings)
        for name, role in roles.planners().items()
        if name in settings and name not in skip
    }
    return {
        "packages": sorted({name for each in asked.values() for name in each.packages}),
        "files": sorted({path for each in asked.values() for path in each.files}),
        "units": sorted({name for each in asked.values() for name in each.units}),
        "probes": {role: each.probe for role, each in asked.items() if role in selected and each.probe is not None},
        "management_address": settings["ib_common"]["management_address"],
    }


def unfit(system: System) -> list[str]:
    """Why no role may change this host."""
    if system["family"] is None:
        reason = "it is not a supported system"
        remedy = "Use the Debian, Ubuntu, RHEL or SUSE family, or take the host out of ib_nodes"
        return [refusals.sentence("ID in /etc/os-release", system["distribution"], reason, remedy)]
    if not system["root"]:
        reason = "the tasks do not run as root"
        return [refusals.sentence("ansible_become", None, reason, "Run with --become, or set ansible_become: true")]
    return []


@dataclass
class HostPlanner:
    """Plans one host, role by role. `plans` keeps the latest of each."""

    host: str
    settings: Settings
    observation: Observation
    share: dict[str, object] = field(default_factory=dict)
    plans: dict[str, Plan] = field(default_factory=dict)
    check_mode: bool = False

    def plan(self, role: str, final: bool) -> list[str]:
        """Returns the refusals."""
        seen = self.observation
        context = Context(
            self.host, self.settings, seen["facts"], seen["system"], seen["packages"], seen["files"], seen["units"],
            seen["probes"].get(role), self.share.get(role) or {}, self.plans, self.check_mode, final,
        )  # fmt: skip
        try:
            plan = roles.planners()[role].plan(context) or Plan()
        except Exception as error:  # One process plans all hosts, and one host's oddity must not stop the others.
            plan, context.refusals = Plan(), [f"the role {role} could not plan this host. {explain(error)}"]
        self.plans[role] = {"steps": [], "notices": [], "reboot": [], **plan}
        return context.refusals

    def uses(self, role: str) -> bool:
        return roles.planners()[role].used(self.settings.get(role))

    def waits_for_earlier(self, role: str) -> bool:
        site = roles.site()
        earlier = site[: site.index(role)] if role in site else ()
        return any(self.plans[other]["steps"] for other in earlier if other in self.plans)

    def preflight(self, selected: Sequence[str]) -> tuple[list[str], list[str]]:
        """The roles that must run, and the refusals that no step of this run can lift."""
        work: list[str] = []
        found: list[str] = []
        for role in selected:
            lines = self.plan(role, final=not work)
            deferred = bool(lines) and not work
            if deferred:
                # Another host's steps may bring what is lacking, such as a subnet manager. The role decides later.
                lines = self.plan(role, final=False)
            found += lines
            if work or deferred or self.plans[role]["steps"] or self.plans[role].get("problem"):
                work.append(role)
        return work, found
