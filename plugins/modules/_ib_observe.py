#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_observe
short_description: Read all that the roles plan from, in one module run
description:
  - Its action checks the variables, asks each role what to read, and keeps the answer on the controller.
options:
  roles: {description: The roles to observe for., type: list, elements: str, default: []}
  reuse: {description: Keep this run's last observation if nothing has changed since., type: bool, default: false}
  survey: {description: Also read what the inventory does not mention., type: bool, default: false}
  request: {description: What to read. The action fills it in., type: dict, default: {}}
extends_documentation_fragment: [ibstack.infiniband.attributes.read_only, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _registry  # noqa: F401  # pylint: disable=unused-import
from ..module_utils._facts.observation import observe
from ..module_utils._system.host import Host
from ..module_utils._system.module import Unlogged, answer


class Module(Unlogged, AnsibleModule):
    pass


def main() -> None:
    options = {
        "roles": {"type": "list", "elements": "str", "default": []},
        "reuse": {"type": "bool", "default": False},
        "survey": {"type": "bool", "default": False},
        "request": {"type": "dict", "default": {}},
    }
    module = Module(options, supports_check_mode=True)
    # As one string it passes Ansible's walks over a result, here and on the controller, in one step.
    answer(module, lambda module: {"observation": json.dumps(observe(Host(), module.params["request"]))})


if __name__ == "__main__":
    main()
