# SPDX-License-Identifier: GPL-3.0-or-later
"""Once a batch: refuse bad input in one list, and share out what spans hosts. For site.yml, plan every host too."""

from __future__ import annotations

from ..module_utils._system.errors import Failure
from ..module_utils._typing import Reply
from ..plugin_utils._core import fleet, roles
from ..plugin_utils._core.action import CycleAction
from ..plugin_utils._core.bulk import without_collector
from ..plugin_utils._core.schedule import PREFLIGHT, Preflight
from ..plugin_utils._core.store import LOOK, RESET, RUN
from ..plugin_utils._core.variables import plain
from ..plugin_utils._report import changes


class ActionModule(CycleAction):
    _VALID_ARGS = frozenset(("roles", "preflight"))
    _requires_connection = False

    @without_collector()
    def act(self) -> Reply:
        store, selected, batch = self.store, self.selected(), plain(self.variables["ansible_play_batch"])
        for line in fleet.new_warnings(store, batch):
            self._display.warning(line)
        if refusal := fleet.bad_input(store, batch, selected):
            raise Failure(refusal)
        changes_hosts = self._task.args.get("preflight") or roles.changing(selected)
        if changes_hosts and (refusal := fleet.aliases(store, batch)):
            raise Failure(refusal)
        if not self._task.args.get("preflight"):
            self.share(selected)
            return {}
        changes.destination(self.variables, self._templar.template)
        store.save(fleet.EVERYONE, RUN, plain(self.variables["ansible_play_hosts_all"]))
        store.stamp(RESET)
        self.share(selected)
        refused = self.cycle.preflight([host for host in batch if store.find(LOOK, host)], selected)
        store.save(PREFLIGHT, RUN, Preflight(selected, self.cycle.check_mode, store.load(RESET)))
        return {"refused": len(refused)}
