# SPDX-License-Identifier: GPL-3.0-or-later
"""What most modules say of check mode and diff mode."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
  diff_mode:
    description: Shows what it changes.
    support: full
"""

    INTERNAL = r"""
version_added: 1.0.0
author: The ibstack maintainers (@ibstack)
options: {}
notes: [Internal to the collection's roles.]
"""

    READ_ONLY = r"""
options: {}
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
  diff_mode:
    description: Shows what it changes.
    support: N/A
    details: It changes nothing on any host.
"""
