#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: ib_slurm
short_description: Drain a Slurm node, wait for its jobs, and resume it
version_added: 1.0.0
description:
  - Internal to the collection's roles.
  - It marks its own drains by a reason that starts with C(ibstack:), and neither rewords nor resumes any other.
author: The ibstack maintainers (@ibstack)
options:
  step:
    description:
      - V(query) finds this host's node, and V(list) gives all of O(names) that Slurm knows.
      - V(drain), V(wait) and V(resume) act on the first of O(names).
      - V(controller) waits until this host's slurmctld runs and answers.
    type: str
    required: true
    choices: [query, list, drain, wait, resume, controller]
  names:
    description: The names that the node may have.
    type: list
    elements: str
  reason:
    description: Why the node is drained.
    type: str
  canary:
    description: For V(drain), whether the reason says that the node is a canary.
    type: bool
    default: false
  path:
    description: The folder of Slurm's commands. Empty, they are looked up in PATH.
    type: str
    default: ""
  timeout:
    description: Seconds to wait for slurmctld to answer, and before resuming, for slurmd to run.
    type: int
    default: 0
  seconds:
    description: How long V(wait) waits for the jobs before it returns with RV(busy) true.
    type: int
    default: 0
extends_documentation_fragment: [ibstack.infiniband.attributes]
attributes:
  check_mode:
    description: V(query) and V(list) run in check mode; the other steps are skipped.
    support: partial
    details: The rollout takes no other step in check mode.
  diff_mode:
    support: none
"""

EXAMPLES = r"""
- name: Drain a node
  ibstack.infiniband.ib_slurm:
    step: drain
    names: [cn001]
    reason: upgrade begun and not finished
"""

RETURN = r"""
node:
  description: The node's name, state and reason. It has no name if the host is not one of Slurm's nodes.
  returned: for query and resume
  type: dict
nodes:
  description: The nodes, each as in RV(node).
  returned: for list
  type: list
  elements: dict
busy:
  description: Whether jobs still use the node.
  returned: for wait
  type: bool
"""

import os
from typing import Any, Dict

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host import Host
from ..module_utils._ib_rollout.slurm import Slurm, SlurmError
from ..module_utils._system import runs


def act(params: Dict[str, Any]) -> Dict[str, Any]:
    slurm, step = Slurm(params["path"], params["timeout"], Host()), params["step"]
    if step == "list":
        return {"nodes": slurm.known(params["names"])}
    if step == "controller":
        slurm.wait_for_controller()
        return {}
    if step == "query":
        return {"node": dict(slurm.find(params["names"]) or {}, controller=runs(Host(), "slurmctld"))}
    name = params["names"][0]
    if step == "drain":
        return {"changed": slurm.drain(name, params["reason"], params["canary"])}
    if step == "resume":
        return {"changed": slurm.resume(name), "node": slurm.node(name)}
    busy = slurm.wait(name, params["seconds"])
    message = f"{name} is still in use ({busy}). Wait and run again, or raise ib_rollout_job_timeout."
    return {"busy": bool(busy), "msg": message if busy else ""}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {
                "type": "str",
                "required": True,
                "choices": ["query", "list", "drain", "wait", "resume", "controller"],
            },
            "names": {"type": "list", "elements": "str"},
            "reason": {"type": "str"},
            "canary": {"type": "bool", "default": False},
            "path": {"type": "str", "default": ""},
            "timeout": {"type": "int", "default": 0},
            "seconds": {"type": "int", "default": 0},
        },
        required_if=[("step", step, ["names"]) for step in ("query", "list", "wait", "resume")]
        + [("step", "drain", ["names", "reason"])],
        supports_check_mode=True,
    )
    if module.check_mode and module.params["step"] not in ("query", "list"):
        module.exit_json(skipped=True, msg="This step does not run in check mode.")
    # A login's settings could hide jobs or change the output.
    for variable in [name for name in os.environ if name.startswith(("SQUEUE_", "SCONTROL_"))]:
        del os.environ[variable]
    try:
        module.exit_json(**act(module.params))
    except SlurmError as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
