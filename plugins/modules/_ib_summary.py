#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _ib_summary
short_description: End a run with one summary of the cluster, and write the reports
description:
  - It runs once, on the controller. It fails if there are errors and no host of the play fails for them.
options:
  saved: {description: Report on C(ib_fabric_file) and not on the hosts of the play., type: bool, default: false}
  print: {description: Only print what the last call held back for its failing hosts., type: bool, default: false}
extends_documentation_fragment: [ibstack.infiniband.attributes.read_only, ibstack.infiniband.attributes.internal]
"""
EXAMPLES = "# None: it is internal.\n"
RETURN = "# Nothing that a playbook may rely on.\n"
