#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_ipoib_apply
short_description: Change IPoIB files and interfaces in one transaction
description:
  - Writes the files, applies them to the named interfaces alone, and reads the result back from the kernel.
  - It rolls back after a failure, and after a change to the link of Ansible itself that nobody confirms.
options:
  change: {description: The plan's orders., type: dict}
  allow_restart: {description: Whether an interface that is in use may go down., type: bool, default: false}
  timeout: {description: Seconds to wait for the kernel and again for O(confirm)., type: int, default: 60}
  confirm: {description: Keep the change that returned this value., type: str}
extends_documentation_fragment: [ibstack.infiniband.attributes, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._ipoib import confirm, files
from ..module_utils._ipoib.transaction import Transaction
from ..module_utils._system.errors import Failure
from ..module_utils._system.module import Unlogged, answer, changing
from ..module_utils._typing import Reply


class Module(Unlogged, AnsibleModule):
    pass


def act(module: Module) -> Reply:
    change, timeout = module.params["change"], module.params["timeout"]
    if change is None:
        if not module.check_mode and not confirm.claim(module.params["confirm"]):
            raise Failure(
                "The change cut off Ansible's own connection, so the host put the old settings back. "
                "Check the routes and the MTU in ipoib_interfaces, or connect over another network."
            )
        return {}
    diff = [files.Change(each).diff() for each in change["files"]]
    if module.check_mode:
        return {"changed": True, "diff": diff, "backup": None, "confirm": None}
    with changing():
        transaction = Transaction(change, module.params["allow_restart"], timeout)
        transaction.run()
    pending = confirm.arm(transaction.undo, timeout) if transaction.carries_session else None
    return {"changed": True, "diff": diff, "backup": transaction.backup, "confirm": pending}


def main() -> None:
    options = {
        "change": {"type": "dict"},
        "allow_restart": {"type": "bool", "default": False},
        "timeout": {"type": "int", "default": 60},
        "confirm": {"type": "str"},
    }
    either = [("change", "confirm")]
    answer(Module(options, required_one_of=either, mutually_exclusive=either, supports_check_mode=True), act)


if __name__ == "__main__":
    main()
