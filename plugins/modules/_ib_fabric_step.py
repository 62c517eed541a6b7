#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_fabric_step
short_description: Run one step of the fabric survey or of the traffic tests
description:
  - The results stay on the controller. A host that fails or is lost becomes a finding, and the step goes on.
options:
  step:
    description: What to do.
    type: str
    choices: [choose, survey, pair, retest, serve, send, stop, collect]
    required: true
  host: {description: The host that V(survey) is delegated to., type: str}
  round: {description: The round of V(send)., type: int}
extends_documentation_fragment: [ibstack.infiniband.attributes.read_only, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"
