#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_apply
short_description: Carry out the packages, files and commands of a role's plan
description:
  - The files change all or not at all. The commands follow, up to the first that fails.
options:
  role: {description: The role., type: str, required: true}
  only_packages: {description: Leave the rest to the role's own tasks., type: bool, default: false}
  files: {description: Its action fills this in from the plan., type: list, elements: dict, default: []}
  commands: {description: Its action fills this in from the plan., type: list, elements: dict, default: []}
extends_documentation_fragment: [ibstack.infiniband.attributes, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"

import contextlib

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._system import steps
from ..module_utils._system.module import Unlogged, answer, changing
from ..module_utils._typing import Reply


class Module(Unlogged, AnsibleModule):
    pass


def act(module: AnsibleModule) -> Reply:
    with contextlib.ExitStack() if module.check_mode else changing():
        diffs = steps.write(module.params["role"], module.params["files"], module.check_mode)
        for command in [] if module.check_mode else module.params["commands"]:
            steps.execute(command)
    return {"changed": bool(diffs), "diff": diffs}


def main() -> None:
    items = {"type": "list", "elements": "dict", "default": []}
    options = {"role": {"type": "str", "required": True}, "files": items, "commands": items}
    options["only_packages"] = {"type": "bool", "default": False}
    answer(Module(options, supports_check_mode=True), act)


if __name__ == "__main__":
    main()
