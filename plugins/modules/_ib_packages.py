#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_packages
short_description: Install or remove packages without starting a service
description:
  - Needs no Python bindings. It upgrades no named package, and fails rather than remove one that is not named.
options:
  name: {description: Package names., type: list, elements: str, required: true}
  state: {description: Whether they should be installed., type: str, choices: [present, absent], default: present}
extends_documentation_fragment: [ibstack.infiniband.attributes, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"

import re
from typing import List

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._pkg import distribution
from ..module_utils._pkg.database import installed
from ..module_utils._system.errors import Failure
from ..module_utils._system.files import listing
from ..module_utils._system.host import Host
from ..module_utils._system.module import answer, changing
from ..module_utils._system.release import describe
from ..module_utils._typing import Reply


def outstanding(names: List[str], present: bool) -> List[str]:
    found = installed(Host()) or {}
    return [name for name in names if (name in found) != present]


def act(module: AnsibleModule) -> Reply:
    names, present = module.params["name"], module.params["state"] == "present"
    for name in names:
        if not re.fullmatch(r"\w[\w.+~-]*", name):
            raise Failure(f"name holds {name!r}, which is no package name.")
    manager = describe(Host())["package_manager"]
    if manager is None:
        raise Failure("This host lacks its family's package manager (apt, dnf, yum or zypper).")
    todo = outstanding(names, present)
    changed = bool(todo)
    if todo and not module.check_mode:
        with changing():
            before, todo = installed(Host()), outstanding(names, present)
            if todo:
                (distribution.install if present else distribution.remove)(manager, todo)
            changed = installed(Host()) != before
    return {"changed": changed, "packages": todo, "diff": listing([], todo) if present else listing(todo, [])}


def main() -> None:
    options = {
        "name": {"type": "list", "elements": "str", "required": True},
        "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    }
    answer(AnsibleModule(options, supports_check_mode=True), act)


if __name__ == "__main__":
    main()
