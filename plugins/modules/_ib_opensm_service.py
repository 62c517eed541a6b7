#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_opensm_service
short_description: Start, reload, restart or stop a host's subnet managers, and wait for the fabric
description:
  - A manager has succeeded when its port is ACTIVE and it answers as standby, or as a master that has swept.
  - A reload or restart that fails is rolled back.
options:
  instances: {description: The managers to act on., type: list, elements: dict, required: true}
  turn:
    description: V(standbys) returns the masters as C(left). V(retire) stops a manager if its subnet has another.
    type: str
    choices: [standbys, masters, retire]
    required: true
  service: {description: The unit that groups the host's managers., type: str, default: opensm.service}
  stop: {description: Units that are no longer wanted., type: list, elements: str, default: []}
  last_may_stop: {description: Let V(retire) stop a subnet's last manager for UFM., type: bool, default: false}
  timeout: {description: Seconds to wait for each manager., type: int, default: 180}
extends_documentation_fragment: [ibstack.infiniband.attributes, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"

from typing import List

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._opensm import installation, service
from ..module_utils._opensm.types import Spec
from ..module_utils._system.host import Host
from ..module_utils._system.module import answer, changing
from ..module_utils._system.units import systemctl
from ..module_utils._typing import Reply


def take_turn(module: AnsibleModule, host: Host) -> List[Spec]:
    params = module.params
    if any("process" in spec for spec in params["instances"]):
        for spec in params["instances"]:
            service.reload_in_place(host, spec)
        return []
    instances = [service.Instance(host, spec, params["timeout"]) for spec in params["instances"]]
    launchers = [name for name in installation.SERVICES if service.packaged_service_runs(host, name)]
    later = [one for one in instances if params["turn"] == "standbys" and one.is_master()]
    if later and (launchers or params["stop"]):
        # What must be stopped first may be the master.
        return list(params["instances"])
    service.require_standbys(host, [one for one in instances if one not in later])
    systemctl("daemon-reload")
    for unit in launchers + params["stop"]:
        if unit in launchers or any(process["unit"] == unit for process in installation.processes(host)):
            systemctl("stop", unit)
    for instance in instances:
        if instance not in later:
            instance.carry_out()
            for warning in instance.warnings:
                module.warn(warning)
    if not later:
        systemctl("start", params["service"])
    return [one.spec for one in later]


def act(module: AnsibleModule) -> Reply:
    params = module.params
    left: List[Spec] = []
    if not module.check_mode:
        with changing():
            if params["turn"] == "retire":
                service.retire(Host(), params["instances"], params["timeout"], params["last_may_stop"])
                systemctl("stop", params["service"])
            else:
                left = take_turn(module, Host())
    acted = [spec for spec in params["instances"] if spec not in left and spec["action"] != "wait"]
    return {"changed": bool(acted or (params["stop"] and not left)), "left": left}


def main() -> None:
    options = {
        "instances": {"type": "list", "elements": "dict", "required": True},
        "turn": {"type": "str", "choices": ["standbys", "masters", "retire"], "required": True},
        "service": {"type": "str", "default": "opensm.service"},
        "stop": {"type": "list", "elements": "str", "default": []},
        "last_may_stop": {"type": "bool", "default": False},
        "timeout": {"type": "int", "default": 180},
    }
    answer(AnsibleModule(options, supports_check_mode=True), act)


if __name__ == "__main__":
    main()
