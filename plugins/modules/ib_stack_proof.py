#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: ib_stack_proof
short_description: Prove that the next kernel will load the installed InfiniBand stack
version_added: 1.0.0
description:
  - Reads the module files of the kernel that the boot loader will start, and changes nothing.
  - It fails if a module is missing, belongs to another stack, is a dummy or was built for another kernel, or if the
    host loads only signed modules and one is not signed by an enrolled key.
author: The ibstack maintainers (@ibstack)
options:
  kernel:
    description: The kernel, as C(uname -r) gives it. By default the boot loader's default, else the running one.
    type: str
extends_documentation_fragment: [ibstack.infiniband.attributes.read_only]
"""

EXAMPLES = r"""
- name: Stop unless the fabric will be there after a reboot
  ibstack.infiniband.ib_stack_proof:
"""

RETURN = r"""
kernel:
  description: The kernel that was examined.
  returned: always
  type: str
stack:
  description: The installed stack.
  returned: always
  type: str
problems:
  description: What is wrong.
  returned: always
  type: list
  elements: str
"""

import os
import re

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts import pci, stack_packages
from ..module_utils._kmod import boot, proof
from ..module_utils._pkg.database import installed
from ..module_utils._stack import catalog
from ..module_utils._system.host import Host
from ..module_utils._system.module import answer
from ..module_utils._typing import Reply


def act(module: AnsibleModule) -> Reply:
    host = Host()
    kernel = module.params["kernel"] or boot.next_kernel(host) or os.uname().release
    stack = stack_packages.collect(host, installed(host))["kind"] or "inbox"
    at_boot = re.findall(r"^\w+", host.read(catalog.MODULES_FILE) or "", re.M)
    needed = [*catalog.drivers(pci.collect(host, {})[0]), *catalog.MODULES, *at_boot]
    problems = proof.problems(host, kernel, stack, needed)
    reply = {"kernel": kernel, "stack": stack, "problems": problems}
    if problems:
        remedy = "Run the role ofed with the media and ofed_allow_switch to build the modules"
        module.fail_json(
            msg=f"Do not reboot: {'; '.join(problems)}. {remedy}, or make another kernel the default.", **reply
        )
    return reply


def main() -> None:
    answer(AnsibleModule({"kernel": {"type": "str"}}, supports_check_mode=True), act)


if __name__ == "__main__":
    main()
