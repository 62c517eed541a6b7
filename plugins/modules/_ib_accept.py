#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_accept
short_description: Run one step of the acceptance test
description:
  - The results stay on the controller. A host that fails or is lost is not accepted, and the step goes on.
options:
  step:
    description: What to do.
    type: str
    choices: [begin, choose, prepare, plan, start, watch, finish, survey, conclude, print]
    required: true
  host: {description: The host that V(survey) is delegated to., type: str}
  until: {description: The seconds after the start of the round at which V(watch) ends., type: float}
extends_documentation_fragment: [ibstack.infiniband.attributes.read_only, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"
