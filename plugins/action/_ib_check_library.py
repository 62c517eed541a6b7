# SPDX-License-Identifier: GPL-3.0-or-later
"""Carry out ib_check's own steps. The sources join them only here, so that no host's plan holds a copy."""

from __future__ import annotations

from typing import cast

from ..module_utils._typing import Reply
from ..plugin_utils._core.action import CycleAction
from ..plugin_utils._core.store import PLANS
from ..plugin_utils._ib_check import installation, program


class ActionModule(CycleAction):
    def act(self) -> Reply:
        plan = cast(installation.Plan, self.store.load(PLANS, self.host)["ib_check"])
        for line in plan.get("warnings", ()):
            self._display.warning(line)
        own = [step for step in plan["steps"] if step.kind == "own"]
        if not own:
            return {"skipped": True}
        if self.cycle.check_mode:
            return {"changed": True, "diff": [{"prepared": f"would {step}"} for step in own]}
        work = plan["work"]
        result = self.module("_ib_check_library", {**work, "sources": program.sources() if work["release"] else {}})
        if result.get("failed"):
            return {**result, "msg": f"{self.host}: {result.get('msg')}"}
        self.cycle.record(self.host, "ib_check", own)
        return {**result, "diff": [{"prepared": str(step)} for step in own]}
