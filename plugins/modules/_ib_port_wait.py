#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_port_wait
short_description: Wait until a subnet manager has configured a host's ports
description:
  - One cabled port that is ACTIVE with the right partition keys is enough. A host with no cabled port does not wait.
options:
  partitions: {description: Port GUID to key to C(full) or C(limited) or C(any) or C(absent)., type: dict, default: {}}
  timeout: {description: Seconds to wait., type: int, default: 30}
  advice: {description: What to say of a missing C(manager) and of wrong C(partitions)., type: dict, default: {}}
extends_documentation_fragment: [ibstack.infiniband.attributes.read_only, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._subnet import ports
from ..module_utils._system.errors import Failure
from ..module_utils._system.host import Host
from ..module_utils._system.module import answer
from ..module_utils._typing import Reply


def act(module: AnsibleModule) -> Reply:
    expected, advice = module.params["partitions"], module.params["advice"]
    found = ports.wait(Host(), expected, module.params["timeout"])
    waiting = ", ".join(f"{port['name']} is {port['state']}" for port in ports.unmanaged(found))
    if waiting:
        lack = "No subnet manager has configured this host (no-subnet-manager)"
        raise Failure(f"{lack}: the link is up, but {waiting}. {advice.get('manager', '')}".strip())
    wrong = "; ".join(ports.wrong_keys(found, expected))
    if wrong:
        raise Failure(f"The key table differs from ib_partitions: {wrong}. {advice.get('partitions', '')}".strip())
    return {"active": [port["name"] for port in ports.active(found)]}


def main() -> None:
    options = {
        "partitions": {"type": "dict", "default": {}},
        "timeout": {"type": "int", "default": 30},
        "advice": {"type": "dict", "default": {}},
    }
    answer(AnsibleModule(options, supports_check_mode=True), act)


if __name__ == "__main__":
    main()
