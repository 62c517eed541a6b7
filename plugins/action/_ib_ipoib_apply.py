# SPDX-License-Identifier: GPL-3.0-or-later
"""Apply and confirm in one task. A second task would wait for every other host, and come too late."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

MODULE = "ibstack.infiniband._ib_ipoib_apply"


class ActionModule(ActionBase):
    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        try:
            result.update(self._execute_module(module_name=MODULE, task_vars=task_vars))
            if result.get("confirm"):
                arguments = {"confirm": result["confirm"]}
                answer = self._execute_module(module_name=MODULE, module_args=arguments, task_vars=task_vars)
                if answer.get("failed"):
                    return dict(answer)
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        return result
