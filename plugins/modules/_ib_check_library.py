#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_check_library
short_description: Install or remove the rules of ibstack-check
description:
  - Its action fills in every option from the plan, and answers by itself in check mode.
options:
  commands: {description: What stops the timer., type: list, elements: dict, default: []}
  remove: {description: Files and directories to remove after that., type: list, elements: str, default: []}
  release: {description: The name of the library to install., type: str}
  sources: {description: Its files., type: dict, default: {}}
  keep: {description: The libraries that stay., type: list, elements: str, default: []}
extends_documentation_fragment: [ibstack.infiniband.attributes, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._ib_check import library
from ..module_utils._ib_check.probe import LIBRARIES
from ..module_utils._system import steps
from ..module_utils._system.module import Unlogged, answer, changing
from ..module_utils._typing import Reply


class Module(Unlogged, AnsibleModule):
    pass


def act(module: AnsibleModule) -> Reply:
    given = module.params
    if module.check_mode:
        return {"changed": True}
    with changing():
        for command in given["commands"]:
            steps.execute(command)
        for path in given["remove"]:
            library.remove(path)
        if given["release"]:
            library.install(f"{LIBRARIES}/{given['release']}", given["sources"])
            library.prune(LIBRARIES, given["keep"])
    return {"changed": True}


def main() -> None:
    words = {"type": "list", "elements": "str", "default": []}
    options = {
        "commands": {"type": "list", "elements": "dict", "default": []},
        "remove": words,
        "release": {"type": "str"},
        "sources": {"type": "dict", "default": {}},
        "keep": words,
    }
    answer(Module(options, supports_check_mode=True), act)


if __name__ == "__main__":
    main()
