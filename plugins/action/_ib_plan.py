# SPDX-License-Identifier: GPL-3.0-or-later
"""Plan one host from the run's store. The host is not contacted."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._core import refusals, roles, values
from ..plugin_utils._core.action import CycleAction
from ..plugin_utils._core.context import Record
from ..plugin_utils._core.planning import HostPlanner, unfit
from ..plugin_utils._core.store import RUN, Store

_STAGE = values.choice("preflight", "apply", "refresh", "verify")


class ActionModule(CycleAction):
    _VALID_ARGS = frozenset(("roles", "stage"))
    _requires_connection = False

    def act(self, host: str, variables: dict[str, Any], store: Store) -> Record:
        selected, stage = self.selected(variables), _STAGE(self._task.args.get("stage", "apply"))
        record, observation = store.load("settings", host), store.load("observation", host)
        found = roles.refusals_for(selected, record["refusals"]) if record else []
        if not found and observation is None:
            # The store already says why, and the summary reports that.
            return {"failed": True, "msg": f"{host}: the host could not be observed, so nothing can be planned for it."}
        if not found and not set(selected) <= set(roles.READ_ONLY):
            found = unfit(observation["system"])
        if found:
            return _refuse(host, found, store)

        planner = HostPlanner(
            host,
            record["settings"],
            observation,
            store.load("share", host) or {},
            store.load("plans", host) or {},
            bool(self._task.check_mode),
        )
        if stage == "preflight":
            work, found = planner.preflight(selected)
            result: Record = {"work": work}
        else:
            for role in selected:
                found += planner.plan(role, _is_final(role, planner, store))
            result = {role: planner.plans[role] for role in selected}
        store.save("plans", host, planner.plans)
        if found:
            return _refuse(host, found, store)

        steps = {role: planner.plans[role]["steps"] for role in selected if planner.plans[role]["steps"]}
        if stage == "verify" and steps and not planner.check_mode:
            left = "; ".join(step for role_steps in steps.values() for step in role_steps)
            return _refuse(host, [f"the change did not take effect. Still to do: {left}."], store)
        if planner.check_mode:
            if "opensm" in steps and "ib_subnet_managers" in planner.settings["ib_common"]["groups"]:
                store.save("fabric-waits", RUN, True)
        elif stage == "apply" and set(steps) - set(roles.READ_ONLY):
            store.stamp("change")
        elif stage in ("refresh", "verify") and "opensm" in selected:
            # A host that was observed before the subnet managers settled must be observed again.
            store.stamp("change")
        return result


def _is_final(role: str, planner: HostPlanner, store: Store) -> bool:
    if not planner.check_mode:
        return role in roles.READ_ONLY or not planner.waits_for_earlier(role)
    after_opensm = role in roles.SITE[roles.SITE.index("opensm") + 1 :]
    return not planner.waits_for_earlier(role) and not (after_opensm and store.load("fabric-waits"))


def _refuse(host: str, lines: list[str], store: Store) -> Record:
    store.fail(host, "refused", " ".join(lines))
    return {"failed": True, "msg": refusals.listing({host: lines})}
