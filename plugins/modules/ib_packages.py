#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: ib_packages
short_description: Install or remove packages without starting a service
version_added: 1.0.0
description:
  - Internal to the collection's roles.
  - Calls apt, dnf, yum or zypper as a command, so it needs no Python bindings.
  - It starts no service, upgrades no named package, and fails rather than remove a package that is not named.
author: The ibstack maintainers (@ibstack)
options:
  name:
    description: Package names.
    type: list
    elements: str
    required: true
  state:
    description: Whether they should be installed.
    type: str
    choices: [present, absent]
    default: present
extends_documentation_fragment: [ibstack.infiniband.attributes]
"""

EXAMPLES = r"""
- name: Install opensm, and start no subnet manager yet
  ibstack.infiniband.ib_packages:
    name: [opensm]
"""

RETURN = r"""
packages:
  description: The named packages that were, or would be, installed or removed.
  returned: success
  type: list
  elements: str
"""

import re
from typing import List

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _packages
from ..module_utils._host import Host
from ..module_utils._lock import LockTimeout, host_lock
from ..module_utils._package_db import installed
from ..module_utils._system import describe


def outstanding(names: List[str], present: bool) -> List[str]:
    found = installed(Host()) or {}
    return [name for name in names if (name in found) != present]


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "name": {"type": "list", "elements": "str", "required": True},
            "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        },
        supports_check_mode=True,
    )
    names, present = module.params["name"], module.params["state"] == "present"
    for name in names:
        if not re.fullmatch(r"\w[\w.+~-]*", name):
            module.fail_json(msg=f"name holds {name!r}, which is no package name.")
    manager = describe(Host())["package_manager"]
    if manager is None:
        module.fail_json(msg="This host lacks its family's package manager (apt, dnf, yum or zypper).")

    todo = outstanding(names, present)
    changed = bool(todo)
    if todo and not module.check_mode:
        try:
            with host_lock():
                before = installed(Host())
                todo = outstanding(names, present)
                if todo:
                    (_packages.install if present else _packages.remove)(manager, todo)
                changed = installed(Host()) != before
        except (_packages.PackageError, LockTimeout) as error:
            module.fail_json(msg=str(error))
    listing = "".join(name + "\n" for name in todo)
    diff = {"before": "" if present else listing, "after": listing if present else ""}
    module.exit_json(changed=changed, packages=todo, diff=dict(diff, before_header="packages", after_header="packages"))


if __name__ == "__main__":
    main()
