# SPDX-License-Identifier: GPL-3.0-or-later
"""Carry out the steps that are the same for every role: packages, then files, then commands."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._typing import Reply
from ..plugin_utils._core.action import CycleAction, Failed
from ..plugin_utils._core.steps import Step


class ActionModule(CycleAction):
    _VALID_ARGS = frozenset(("role",))

    def act(self) -> Reply:
        self.role = str(self._task.args["role"])
        self.diffs: list[object] = []
        steps = self.cycle.steps(self.host, self.role)
        if not any(step.packages or step.file or step.commands for step in steps):
            return {"skipped": True}
        if installs := [step for step in steps if step.packages]:
            self._carry_out(installs, "_ib_packages", {"name": [name for step in installs for name in step.packages]})
            if not self.cycle.check_mode:
                # A package may have brought a unit, a module or a file.
                self.observe(self.with_later(self.role), reuse=False)
                self.plan(self.with_later(self.role), "refresh")
                steps = self.cycle.steps(self.host, self.role)
        if rest := [step for step in steps if step.file or step.commands]:
            files = [step.file for step in rest if step.file]
            commands = [command for step in rest for command in step.commands]
            self._carry_out(rest, "_ib_apply", {"role": self.role, "files": files, "commands": commands})
        return {"diff": self.diffs}

    def _carry_out(self, steps: list[Step], module: str, arguments: Mapping[str, object]) -> None:
        result = self.module(module, arguments)
        if result.get("failed"):
            raise Failed({**result, "msg": f"{self.host}: {result.get('msg')}"})
        if result.get("changed") or any(step.kind == "command" for step in steps):
            self.result["changed"] = True
        self.diffs += result["diff"] if isinstance(result["diff"], list) else [result["diff"]]
        if self.cycle.check_mode:
            self.diffs += [{"prepared": f"would {step}"} for step in steps if step.commands]
        else:
            self.cycle.record(self.host, self.role, steps)
