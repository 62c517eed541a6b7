#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_rollout_host
short_description: A host's own part in a rollout
description:
  - V(spare) asks whether each subnet that the host manages has another working manager.
  - V(begin) and V(finish) keep the note by which a later run takes up an unfinished host.
options:
  step: {description: What to do., type: str, required: true, choices: [spare, begin, finish]}
  canary: {description: Whether the host is a canary., type: bool, default: false}
  controller: {description: Whether it runs slurmctld., type: bool, default: false}
  name: {description: The name of the rollout., type: str, default: ""}
extends_documentation_fragment: [ibstack.infiniband.attributes, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"

import time

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts import hardware
from ..module_utils._ib_rollout import state
from ..module_utils._ib_rollout.spare import objection
from ..module_utils._system.host import Host
from ..module_utils._system.module import answer, changing
from ..module_utils._typing import Reply

# A manager that the batch before has restarted may still be discovering the subnet.
PAUSES = (5, 10, 15)


def spare() -> Reply:
    adapters = hardware.read(Host()).devices
    reason = objection(adapters)
    for pause in PAUSES:
        if reason:
            time.sleep(pause)
            reason = objection(adapters)
    return {"spare": not reason, "reason": reason or "", "msg": reason or ""}


def act(module: AnsibleModule) -> Reply:
    params = module.params
    if params["step"] == "spare":
        return spare()
    with changing():
        before = state.STATE.read()
        if params["step"] == "begin":
            after = state.begun(before, params["canary"], params["controller"])
        else:
            after = state.finished(before, params["name"])
        if after != before and not module.check_mode:
            state.STATE.write(after)
    return {"changed": after != before}


def main() -> None:
    options = {
        "step": {"type": "str", "required": True, "choices": ["spare", "begin", "finish"]},
        "canary": {"type": "bool", "default": False},
        "controller": {"type": "bool", "default": False},
        "name": {"type": "str", "default": ""},
    }
    answer(AnsibleModule(options, supports_check_mode=True), act)


if __name__ == "__main__":
    main()
