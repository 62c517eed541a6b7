# SPDX-License-Identifier: GPL-3.0-or-later
"""What an earlier rollout left, and whether the wanted kernel is installed."""

from typing import Any, Dict

from .._host import Host
from .._ib_rollout import state


def probe(host: Host, facts: Dict[str, Any], options: Dict[str, Any]) -> Dict[str, Any]:
    kernel = options["kernel"]
    installed = bool(kernel) and host.exists(f"/lib/modules/{kernel}/modules.dep")
    return {"state": state.read(host), "kernel_installed": installed}
