#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_load
short_description: Run one host's side of the acceptance test
description:
  - Runs C(ib_write_lat) and C(ib_write_bw) at an agreed time, as an ordinary user, each under a timeout.
  - Only V(prepare) and V(trace) run in check mode.
options:
  step: {description: What to do., type: str, choices: [prepare, start, watch, finish, trace], required: true}
  request: {description: What the step needs., type: dict, required: true}
extends_documentation_fragment: [ibstack.infiniband.attributes.read_only, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"

import time

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._accept import load, readiness, routes
from ..module_utils._system.host import Host
from ..module_utils._system.module import answer
from ..module_utils._typing import Reply


def act(module: AnsibleModule) -> Reply:
    step, given, host, began = module.params["step"], module.params["request"], Host(), time.time()
    if step == "trace":
        return {"routes": routes.trace(**given)}
    if step == "prepare":
        return {
            "busy": readiness.busy(host, given["idleness"]),
            "setup": readiness.setup(host, given["ports"], given["user"], given["tcp_port"]),
            "counters": readiness.error_counters(host, given["ports"]),
            "clock": [began, time.time()],
        }
    if module.check_mode:
        return {"skipped": True, "msg": "This step does not run in check mode."}
    if step == "start":
        busy = readiness.busy(host, given["idleness"])
        return {"busy": busy, "pid": None if busy else load.start(host, given["orders"])}
    if step == "watch":
        load.watch(host, given["pid"], given["until"])
        return {}
    readings = load.finish(host, given["pid"], given["cancel"])
    return {"readings": readings, "counters": readiness.error_counters(host, given["ports"])}


def main() -> None:
    options = {
        "step": {"type": "str", "choices": ["prepare", "start", "watch", "finish", "trace"], "required": True},
        "request": {"type": "dict", "required": True},
    }
    answer(AnsibleModule(options, supports_check_mode=True), act)


if __name__ == "__main__":
    main()
