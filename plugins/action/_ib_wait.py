# SPDX-License-Identifier: GPL-3.0-or-later
"""Count a host's waiting time from when it was seen not to be ready.

Ports come up side by side while hosts queue for a fork. A full wait for each would make a dead fabric of a
thousand hosts take twenty times as long to report.
"""

from __future__ import annotations

import time

from ..module_utils._typing import Reply
from ..plugin_utils._core.action import CycleAction
from ..plugin_utils._core.store import LOOK


class ActionModule(CycleAction):
    def act(self) -> Reply:
        arguments, last = dict(self._task.args), self.store.find(LOOK, self.host)
        if last and "timeout" in arguments:
            arguments["timeout"] = max(0.0, float(arguments["timeout"]) - (time.monotonic() - last["taken"]))
        return self.module("_ib_wait", arguments)
