#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_slurm
short_description: Drain a Slurm node, wait for its jobs, and resume it
description:
  - It marks its own drains by a reason that starts with C(ibstack:), and neither rewords nor resumes any other.
  - Only V(query) and V(list) run in check mode. V(controller) waits until the slurmctld of this host answers.
options:
  step: {description: What to do., type: str, required: true, choices: [query, list, drain, wait, resume, controller]}
  names: {description: The names that the node may have., type: list, elements: str}
  reason: {description: Why the node is drained., type: str}
  canary: {description: Whether the reason says that it is a canary., type: bool, default: false}
  path: {description: The directory of Slurm's commands., type: str, default: ""}
  timeout: {description: Seconds to wait for slurmctld and slurmd., type: int, default: 0}
  seconds: {description: How long V(wait) waits before it returns C(busy)., type: int, default: 0}
extends_documentation_fragment: [ibstack.infiniband.attributes, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._system.host import Host
from ..module_utils._system.module import answer
from ..module_utils._system.slurm import Slurm, forget_login_settings
from ..module_utils._typing import Reply


def act(module: AnsibleModule) -> Reply:
    params, step = module.params, module.params["step"]
    if module.check_mode and step not in ("query", "list"):
        return {"skipped": True, "msg": "This step does not run in check mode."}
    forget_login_settings()
    slurm = Slurm(params["path"], params["timeout"], Host())
    if step == "list":
        return {"nodes": slurm.known(params["names"])}
    if step == "controller":
        slurm.wait_for_controller()
        return {}
    if step == "query":
        return {"node": dict(slurm.find(params["names"]) or {}, controller=Host().runs("slurmctld"))}
    name = params["names"][0]
    if step == "drain":
        return {"changed": slurm.drain(name, params["reason"], params["canary"])}
    if step == "resume":
        return {"changed": slurm.resume(name), "node": slurm.node(name)}
    busy = slurm.wait(name, params["seconds"])
    message = f"{name} is still in use ({busy}). Wait and run again, or raise ib_rollout_job_timeout."
    return {"busy": bool(busy), "msg": message if busy else ""}


def main() -> None:
    named = ["query", "list", "drain", "wait", "resume"]
    options = {
        "step": {"type": "str", "required": True, "choices": [*named, "controller"]},
        "names": {"type": "list", "elements": "str"},
        "reason": {"type": "str"},
        "canary": {"type": "bool", "default": False},
        "path": {"type": "str", "default": ""},
        "timeout": {"type": "int", "default": 0},
        "seconds": {"type": "int", "default": 0},
    }
    needs = [("step", step, ["names", "reason"] if step == "drain" else ["names"]) for step in named]
    answer(AnsibleModule(options, required_if=needs, supports_check_mode=True), act)


if __name__ == "__main__":
    main()
