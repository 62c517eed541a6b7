#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_ufm
short_description: Install, configure or start NVIDIA UFM Enterprise
description:
  - Runs the installer, edits C(gv.cfg) by key, starts UFM, and waits for its web interface and its port.
options:
  steps:
    description: What to do, in this order.
    type: list
    elements: str
    choices: [install, configure, enable, start, restart, wait]
    required: true
  media: {description: UFM's tarball on the host. It is removed afterwards., type: path}
  checksum: {description: Its checksum., type: str}
  settings: {description: Each a section or null and a key and a value., type: list, elements: list, default: []}
  running: {description: Whether a change of C(gv.cfg) makes a restart due., type: bool, default: false}
  guid: {description: The port GUID of the fabric interface., type: str}
  timeout: {description: Seconds that V(wait) waits., type: int, default: 600}
extends_documentation_fragment: [ibstack.infiniband.attributes, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._system.host import Host
from ..module_utils._system.module import Unlogged, answer, changing
from ..module_utils._typing import Reply
from ..module_utils._ufm import product, steps

STEPS = ["install", "configure", "enable", "start", "restart", "wait"]


class Module(Unlogged, AnsibleModule):
    pass


def act(module: Module) -> Reply:
    params, wanted, host = module.params, module.params["steps"], Host()
    if module.check_mode:
        diff = steps.configure(host, params["settings"], False, False)
    else:
        with changing():
            # Another run may have installed it while this one waited for the lock.
            if "install" in wanted and not product.is_installed(host):
                steps.install(host, params["media"], params["checksum"])
            diff = steps.configure(host, params["settings"], params["running"], True) if "configure" in wanted else []
            if "enable" in wanted:
                steps.enable(host)
            if "start" in wanted or "restart" in wanted:
                steps.start(host, "restart" in wanted)
            if "wait" in wanted:
                steps.wait(host, product.protocol(host), params["guid"], params["timeout"])
    return {"changed": bool(set(wanted) - {"wait"}), "protocol": product.protocol(host), "diff": diff}


def main() -> None:
    options = {
        "steps": {"type": "list", "elements": "str", "choices": STEPS, "required": True},
        "media": {"type": "path"},
        "checksum": {"type": "str"},
        "settings": {"type": "list", "elements": "list", "default": []},
        "running": {"type": "bool", "default": False},
        "guid": {"type": "str"},
        "timeout": {"type": "int", "default": 600},
    }
    answer(Module(options, supports_check_mode=True), act)


if __name__ == "__main__":
    main()
