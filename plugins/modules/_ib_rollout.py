#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_rollout
short_description: Keep the books of a rollout
description:
  - It runs on the controller and contacts no host.
options:
  step:
    description: What to do.
    type: str
    required: true
    choices: [enlist, roll_call, schedule, held, failed, done, forget, take_stock, summary, verdict]
  work: {description: The roles that the preflight found work for., type: list, elements: str}
  slurm: {description: The host's node in Slurm., type: dict}
  drained: {description: The nodes of the missing hosts., type: list, elements: dict}
  reason: {description: Why the host is held., type: str}
  task: {description: The name of the task that failed., type: str}
  result: {description: Its result., type: dict}
extends_documentation_fragment: [ibstack.infiniband.attributes.read_only, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"
