# SPDX-License-Identifier: GPL-3.0-or-later
"""Apply and confirm in one task. A second task would wait for every other host, and come too late."""

from __future__ import annotations

from ..module_utils._typing import Reply
from ..plugin_utils._core.action import CycleAction


class ActionModule(CycleAction):
    def act(self) -> Reply:
        result = self.module("_ib_ipoib_apply", self._task.args)
        answer = self.module("_ib_ipoib_apply", {"confirm": result["confirm"]}) if result.get("confirm") else {}
        return answer if answer.get("failed") else result
