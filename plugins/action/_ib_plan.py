# SPDX-License-Identifier: GPL-3.0-or-later
"""Plan one host, after a fresh look at it if the task says `observe`."""

from __future__ import annotations

import json
from typing import cast

from ..module_utils._system.errors import Failure
from ..module_utils._typing import Reply
from ..plugin_utils._core import roles, scope, values
from ..plugin_utils._core.action import CycleAction
from ..plugin_utils._core.cycle import WORK, Stage
from ..plugin_utils._core.render import compile_templates
from ..plugin_utils._core.store import FAILURE, PLANS, SETTINGS

compile_templates()
_STAGE = values.choice("preflight", "apply", "refresh", "verify")


class ActionModule(CycleAction):
    _VALID_ARGS = frozenset(("roles", "stage", "observe"))

    def act(self) -> Reply:
        selected, stage = self.selected(), _STAGE(self._task.args.get("stage", "apply"))
        if stage == "preflight":
            if self.store.find(WORK, self.host) is None:
                self.cycle.preflight([self.host], selected)
            if failure := self.store.find(FAILURE, self.host):
                raise Failure(f"{self.host}: {failure['message']}")
            return {"work": self.store.load(WORK, self.host)}
        if not selected or (
            stage == "verify" and (self.cycle.check_mode or not self.cycle.steps(self.host, selected[0]))
        ):
            return {"skipped": True}
        if stage != "apply":
            selected = self.with_later(selected[0])
        if values.boolean(self._task.args.get("observe", False)):
            self.observe(selected, reuse=stage == "apply" or self.cycle.check_mode)
        self.plan(selected, cast(Stage, stage))
        # Under site.yml the next host of this very task would look again for it. There, verifying tells of the change.
        if stage == "apply" and "__ib_site" not in self.variables:
            self.cycle.announce(self.host, selected)
            self._refuse_wrong_group(selected)
        return json.loads(json.dumps(self.store.load(PLANS, self.host))) if self._task.register else {}

    def _refuse_wrong_group(self, selected: list[str]) -> None:
        """Our own playbooks choose their hosts themselves."""
        if len(selected) > 1 or "__ib_reuse" in self.variables or self.cycle.steps(self.host, selected[0]):
            return
        playing, limited = self.variables["ansible_play_hosts_all"], "ansible_limit" in self.variables
        reason = scope.outside(selected[0], self.variables["groups"], playing, limited)
        live = self.store.load(SETTINGS, self.host)["settings"]["ib_common"]["activate"]
        if reason and live and roles.planners()[selected[0]].checks_others:
            self._display.warning(f"Only the ports were checked: {reason}")
        elif reason:
            raise Failure(f"{self.host}: nothing was done: {reason}")
