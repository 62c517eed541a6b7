# SPDX-License-Identifier: GPL-3.0-or-later
"""The roles that have a planner, in the order in which they run.

Ansible packs what it sees imported, so these lines also bring each role's probe to the host.
"""

from . import (  # noqa: F401, I001  # pylint: disable=unused-import
    _ofed,
    _mpss,
    _rdma_tuning,
    _opensm,
    _ipoib,
    _gpudirect,
    _ufm,
    _lnet,
    _ib_health,
    _ib_rollout,
)

ROLES = [name[1:] for name in list(globals()) if name[0] == "_" != name[1]]
