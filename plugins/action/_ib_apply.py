# SPDX-License-Identifier: GPL-3.0-or-later
"""Carry out the steps that are the same for every role: packages, then files, then commands."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils._typing import Reply
from ..plugin_utils._core.action import CycleAction, Failed
from ..plugin_utils._core.steps import Step


class ActionModule(CycleAction):
    _VALID_ARGS = frozenset(("role", "only_packages"))

    def act(self) -> Reply:
        self.role = str(self._task.args["role"])
        self.diffs: list[object] = []
        installs = [step for step in self.cycle.steps(self.host, self.role) if step.packages]
        if first := [step.file for step in installs if step.file]:
            self._carry_out([], "_ib_apply", {"role": self.role, "files": first})
        if installs:
            self._carry_out(installs, "_ib_packages", {"name": [name for step in installs for name in step.packages]})
        if not self._task.args.get("only_packages"):
            if installs and not self.cycle.check_mode:
                # A package may have brought a unit, a module or a file.
                self.observe(self.with_later(self.role), reuse=False)
                self.plan(self.with_later(self.role), "refresh")
            self._rest([step for step in self.cycle.steps(self.host, self.role) if not step.packages])
        return {"diff": self.diffs} if self.diffs or self.result["changed"] else {"skipped": True}

    def _rest(self, steps: list[Step]) -> None:
        ours = [step for step in steps if step.file or step.commands]
        files, commands = [step.file for step in ours if step.file], [one for step in ours for one in step.commands]
        if ours:
            self._carry_out(ours, "_ib_apply", {"role": self.role, "files": files, "commands": commands})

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
