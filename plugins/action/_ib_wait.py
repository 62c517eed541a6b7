# SPDX-License-Identifier: GPL-3.0-or-later
"""Count a host's waiting time from when it was seen not to be ready.

Ports come up side by side while hosts queue for a fork. A full wait for each would make a dead fabric of a
thousand hosts take twenty times as long to report.
"""

from __future__ import annotations

import time
from typing import Any

from ..plugin_utils._core.action import CycleAction
from ..plugin_utils._core.context import Record
from ..plugin_utils._core.store import Store


class ActionModule(CycleAction):
    def act(self, host: str, variables: dict[str, Any], store: Store) -> Record:
        arguments = dict(self._task.args)
        observation = store.load("observation", host)
        if observation and "timeout" in arguments:
            arguments["timeout"] = max(0.0, float(arguments["timeout"]) - (time.monotonic() - observation["taken"]))
        try:
            return self._execute_module("ibstack.infiniband._ib_wait", arguments, task_vars=variables)
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
