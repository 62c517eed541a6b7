#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_traffic
short_description: Run one host's side of the traffic tests
description:
  - Runs C(ping), C(ibv_ud_pingpong) and C(ib_write_bw) as an ordinary user, each under a timeout.
options:
  step: {description: What to do., type: str, choices: [serve, send, stop], required: true}
  jobs: {description: The tests. V(stop) takes what V(serve) returned., type: list, elements: dict, required: true}
  user: {description: Who runs the programs., type: str, default: nobody}
  timeout: {description: Seconds that a test or the start of the servers may take., type: float, default: 20}
  lifetime: {description: Seconds after which a server ends by itself., type: float, default: 600}
extends_documentation_fragment: [ibstack.infiniband.attributes.read_only, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._fabric import traffic
from ..module_utils._system.host import Host
from ..module_utils._system.module import answer
from ..module_utils._typing import Reply


def act(module: AnsibleModule) -> Reply:
    given, host = module.params, Host()
    if given["step"] == "serve":
        return {"jobs": traffic.serve(host, given["jobs"], given["user"], given["timeout"], given["lifetime"])}
    if given["step"] == "send":
        return {"jobs": [traffic.send(host, job, given["user"], given["timeout"]) for job in given["jobs"]]}
    return {"jobs": traffic.stop(host, given["jobs"])}


def main() -> None:
    options = {
        "step": {"type": "str", "choices": ["serve", "send", "stop"], "required": True},
        "jobs": {"type": "list", "elements": "dict", "required": True},
        "user": {"type": "str", "default": "nobody"},
        "timeout": {"type": "float", "default": 20},
        "lifetime": {"type": "float", "default": 600},
    }
    answer(AnsibleModule(options, supports_check_mode=True), act)


if __name__ == "__main__":
    main()
