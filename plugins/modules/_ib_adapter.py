#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_adapter
short_description: Flash, configure and reset adapters, and make their virtual functions
description:
  - V(store) changes what the cards will load next. V(reset) loads it.
  - V(leave) and V(return) go before and after a reboot.
options:
  step: {description: What to do., type: str, choices: [store, reset, leave, return, functions], required: true}
  orders: {description: From the plan., type: dict, required: true}
  said: {description: The plan's steps that this one stands for., type: list, elements: str, default: []}
extends_documentation_fragment: [ibstack.infiniband.attributes, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._ib_adapter import change
from ..module_utils._system.module import Unlogged, answer, changing
from ..module_utils._typing import Reply


class Module(Unlogged, AnsibleModule):
    pass


def act(module: AnsibleModule) -> Reply:
    step, orders, said = (module.params[name] for name in ("step", "orders", "said"))
    if not module.check_mode:
        with changing():
            if step == "store":
                change.store(orders)
            elif step == "leave":
                change.note_attempt(orders, "reboot")
            elif step == "return":
                change.await_return(orders)
            elif step == "functions":
                change.make_functions(orders)
            else:
                objection = change.reset(orders)
                if objection:
                    module.warn(f"The host reboots in place of a reset: {objection}.")
    return {"changed": bool(said), "diff": [{"prepared": "would " * module.check_mode + line} for line in said]}


def main() -> None:
    options = {
        "step": {"type": "str", "choices": ["store", "reset", "leave", "return", "functions"], "required": True},
        "orders": {"type": "dict", "required": True},
        "said": {"type": "list", "elements": "str", "default": []},
    }
    answer(Module(options, supports_check_mode=True), act)


if __name__ == "__main__":
    main()
