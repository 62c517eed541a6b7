#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_fleet
short_description: Check the inventory as a whole, and plan what spans hosts
description:
  - It runs once, on the controller, and fails with every bad value of the hosts in one list.
options:
  roles: {description: The roles to plan for., type: list, elements: str, required: true}
  preflight: {description: Also plan every host for site.yml., type: bool, default: false}
extends_documentation_fragment: [ibstack.infiniband.attributes.read_only, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"
