# SPDX-License-Identifier: GPL-3.0-or-later
"""Once a run: refuse bad input in one list, and give each host its share of what spans hosts."""

from __future__ import annotations

import functools
import time
from typing import Any

from ..plugin_utils._core import refusals, roles
from ..plugin_utils._core.action import CycleAction
from ..plugin_utils._core.bulk import without_collector
from ..plugin_utils._core.context import Cluster, Record
from ..plugin_utils._core.store import RUN, Store
from ..plugin_utils._core.variables import infer_settings, misspelt, plain


class ActionModule(CycleAction):
    _VALID_ARGS = frozenset(("roles",))
    _requires_connection = False

    @without_collector()
    def act(self, host: str, variables: dict[str, Any], store: Store) -> Record:
        selected = self.selected(variables)
        playing = plain(variables["ansible_play_hosts_all"])
        last = store.load("fleet")
        same_play = last and last["playing"] == playing and set(selected) <= set(last["roles"])
        if same_play and not store.since("news", last["taken"]):
            return {}

        taken = time.monotonic()
        inventory = plain(variables["groups"])

        @functools.cache
        def record(name: str) -> Record:
            found = store.load("settings", name)
            if found is None or not set(selected) <= set(found["settings"]):
                found = infer_settings(name, variables["hostvars"], inventory, selected)
                found["inferred"] = True
                store.save("settings", name, found)
            return found

        cluster = Cluster(
            hosts=sorted({*playing}.union(*(inventory.get(group, ()) for group in roles.GROUPS))),
            playing=playing,
            settings=lambda name: record(name)["settings"],
            observation=functools.lru_cache(maxsize=64)(functools.partial(store.load, "observation")),
            inventory=inventory,
            check_mode=bool(self._task.check_mode),
        )
        for name in playing:
            if not record(name).get("inferred"):
                cluster.refusals[name] += roles.refusals_for(selected, record(name)["refusals"])
        shares = {} if any(cluster.refusals.values()) else _shares(cluster, selected)

        if not last:
            for warning in misspelt(variables):
                self._display.warning(warning)
        refused = {name: cluster.refusals[name] for name in playing if cluster.refusals.get(name)}
        if refused:
            for name, lines in refused.items():
                store.fail(name, "refused", " ".join(lines))
            return {"failed": True, "msg": refusals.listing(refused)}
        for name in playing if shares else ():
            mine = {role: share.get(name) for role, share in shares.items()}
            store.save("share", name, {**(store.load("share", name) or {}), **mine})
        store.save("fleet", RUN, {"taken": taken, "roles": selected, "playing": playing})
        return {}


def _shares(cluster: Cluster, selected: list[str]) -> dict[str, Record]:
    planners = roles.planners()
    return {role: planners[role].fleet(cluster) or {} for role in selected if hasattr(planners[role], "fleet")}
