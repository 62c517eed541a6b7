#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_plan
short_description: Work out what a host needs
description:
  - It plans on the controller. A registered result has each role's plan under the role's name.
options:
  roles: {description: The roles to plan for., type: list, elements: str, required: true}
  observe: {description: Observe the host first., type: bool, default: false}
  stage:
    description: V(preflight) returns only C(work). V(refresh) follows a change, and V(verify) fails if a step remains.
    type: str
    choices: [preflight, apply, refresh, verify]
    default: apply
extends_documentation_fragment: [ibstack.infiniband.attributes.read_only, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"
