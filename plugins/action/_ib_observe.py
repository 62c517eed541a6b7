# SPDX-License-Identifier: GPL-3.0-or-later
"""Check a host's variables, read the host once for all roles, and keep both in the run's store."""

from __future__ import annotations

from ..module_utils._typing import Reply
from ..plugin_utils._core import values
from ..plugin_utils._core.action import CycleAction


class ActionModule(CycleAction):
    _VALID_ARGS = frozenset(("roles", "reuse", "survey"))

    def act(self) -> Reply:
        if self._task.args.get("roles") == []:
            return {"skipped": True}
        reuse, survey = (values.boolean(self._task.args.get(key, False)) for key in ("reuse", "survey"))
        return {"observed": self.observe(self.selected(), reuse, survey)}
