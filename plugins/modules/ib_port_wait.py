#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: ib_port_wait
short_description: Wait until a subnet manager has configured a host's ports
version_added: 1.0.0
description:
  - Internal to the collection's roles.
  - Waits until one of the host's cabled ports is ACTIVE and has the expected partition keys. It changes nothing.
  - A host with no cabled port does not wait.
author: The ibstack maintainers (@ibstack)
options:
  partitions:
    description:
      - Port GUID to partition key to C(full), C(limited), C(any) or C(absent).
      - One active port with the right table is enough.
    type: dict
    default: {}
  timeout:
    description: Seconds to wait.
    type: int
    default: 30
  advice:
    description: What to tell the user when the wait fails, under C(manager) and C(partitions).
    type: dict
    default: {}
extends_documentation_fragment: [ibstack.infiniband.attributes.read_only]
"""

EXAMPLES = r"""
- name: Wait for the storage partition
  ibstack.infiniband.ib_port_wait:
    partitions:
      "0x0002c903003178f1":
        "0x0010": full
"""

RETURN = r"""
active:
  description: The ports that are ACTIVE.
  returned: success
  type: list
  elements: str
  sample: [mlx5_0/1]
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host import Host
from ..module_utils._opensm import ports


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "partitions": {"type": "dict", "default": {}},
            "timeout": {"type": "int", "default": 30},
            "advice": {"type": "dict", "default": {}},
        },
        supports_check_mode=True,
    )
    expected, advice = module.params["partitions"], module.params["advice"]
    found = ports.wait(Host(), expected, module.params["timeout"])
    waiting = ", ".join(f"{port['name']} is {port['state']}" for port in ports.unmanaged(found))
    if waiting:
        message = "No subnet manager has configured this host (no-subnet-manager): the link is up, but {0}. {1}"
        module.fail_json(msg=message.format(waiting, advice.get("manager", "")).strip())
    wrong = "; ".join(ports.wrong_keys(found, expected))
    if wrong:
        message = "The key table differs from ib_partitions: {0}. {1}"
        module.fail_json(msg=message.format(wrong, advice.get("partitions", "")).strip())
    module.exit_json(changed=False, active=[port["name"] for port in ports.active(found)])


if __name__ == "__main__":
    main()
