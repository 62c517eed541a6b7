#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_wait
short_description: Give ports and interfaces time to come up
description:
  - Waits for ACTIVE ports with a subnet manager, and for carrier. Running out of time is no failure.
options:
  devices: {description: The RDMA devices whose ports count., type: list, elements: str, required: true}
  count: {description: How many ports must be ready., type: int, default: 1}
  ports: {description: Ports that must be among them., type: list, elements: str, default: []}
  interfaces: {description: Interfaces that must have carrier., type: list, elements: str, default: []}
  timeout: {description: Seconds since the host was last observed., type: float, default: 60}
extends_documentation_fragment: [ibstack.infiniband.attributes.read_only, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._ib_health.readiness import wait
from ..module_utils._system.host import Host
from ..module_utils._system.module import answer


def main() -> None:
    options = {
        "devices": {"type": "list", "elements": "str", "required": True},
        "count": {"type": "int", "default": 1},
        "ports": {"type": "list", "elements": "str", "default": []},
        "interfaces": {"type": "list", "elements": "str", "default": []},
        "timeout": {"type": "float", "default": 60},
    }
    answer(AnsibleModule(options, supports_check_mode=True), lambda module: {"ready": wait(Host(), **module.params)})


if __name__ == "__main__":
    main()
