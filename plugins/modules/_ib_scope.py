#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_scope
short_description: Refuse a run whose inventory, limit or tags leave nothing to do
description:
  - It only warns where the playbook is a part of the user's own.
options:
  tags: {description: The tags of which the playbook needs one., type: list, elements: str, required: true}
  any_host: {description: Without C(ib_nodes) every host counts., type: bool, default: false}
extends_documentation_fragment: [ibstack.infiniband.attributes.read_only, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"
