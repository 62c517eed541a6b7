# SPDX-License-Identifier: GPL-3.0-or-later
"""Once a run, on the controller: bring UFM's partitions to ib_partitions, from what UFM has at that moment."""

from __future__ import annotations

import time

from ..module_utils._system.errors import Failure
from ..module_utils._typing import Reply
from ..module_utils._ufm_api import partitions
from ..plugin_utils._core import fleet, refusals
from ..plugin_utils._core.action import CycleAction
from ..plugin_utils._core.store import CHANGED, OBSERVED
from ..plugin_utils._core.variables import plain
from ..plugin_utils._hostlist import fold
from ..plugin_utils._ufm_partitions import planner
from ..plugin_utils._ufm_partitions.fleet import Comparison, compare, step

ROLE = "ufm_partitions"
POLL = 3


class ActionModule(CycleAction):
    _VALID_ARGS = frozenset[str]()
    _requires_connection = False

    def act(self) -> Reply:
        found = self._compare()
        if not found:
            return {"skipped": True}
        for edit in () if self.cycle.check_mode else found.table.edits:
            self.store.stamp(CHANGED)
            partitions.change(found.client, edit.pkey, edit.old, edit.new)
            self.result["changed"] = True
            for host in plain(self.variables["ansible_play_batch"]):
                self.cycle.record(host, ROLE, [step(edit, found.table)])
            if partitions.needs_restart(edit.old, edit.new):
                self._display.warning(f"{edit.name}: {partitions.RESTART}.")
        # What the planners have read of UFM no longer holds.
        self.store.stamp(OBSERVED)
        if found.awaited and not self.cycle.check_mode:
            raise Failure(
                f"{fold(found.awaited)}: UFM at {found.client.url} knows none of their ports, though they have a link. "
                "Check that ufm_url is the UFM of their fabric."
            )
        diffs = [partitions.diff(edit.pkey, edit.old, edit.new) for edit in found.table.edits]
        return {"changed": bool(diffs), "diff": diffs}

    def _compare(self) -> Comparison | None:
        """A port whose driver has just come up reaches UFM with its next sweep."""
        started = time.monotonic()
        while True:
            cluster = fleet.cluster(self.store, [ROLE], self.variables, self.cycle.check_mode, self.variable)
            hosts = planner.users(cluster)
            found = compare(cluster, hosts) if hosts else None
            if cluster.refusals:
                raise Failure(refusals.listing(cluster.refusals))
            if not (found and found.awaited) or self.cycle.check_mode:
                return found
            if time.monotonic() - started >= cluster.settings(hosts[0])["opensm"]["timeout"]:
                return found
            time.sleep(POLL)
