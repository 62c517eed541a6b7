# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: _ib_schedule
short_description: The hosts and batch sizes of this run's rollout
version_added: 1.0.0
description:
  - Internal to the collection's roles. It gives a play its C(hosts) and C(serial).
author: The ibstack maintainers (@ibstack)
options:
  _terms:
    description: V(hosts) or V(sizes).
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Upgrade in batches
  hosts: "{{ query('ibstack.infiniband._ib_schedule', 'hosts') }}"
  serial: "{{ query('ibstack.infiniband._ib_schedule', 'sizes') }}"
"""

RETURN = r"""
_list:
  description: The hosts in order, or the size of each batch. With nothing to do, a pattern that matches no host.
  type: list
"""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils._core.store import Store
from ..plugin_utils._ib_rollout.ledger import Ledger


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[Any]:
        batches = Ledger(Store.of_this_run()).batches_to_run()
        if terms == ["hosts"]:
            return [host for batch in batches for host in batch] or ["!all"]
        if terms == ["sizes"]:
            return [len(batch) for batch in batches] or [1]
        raise AnsibleLookupError(f"ib_schedule takes hosts or sizes, not {terms}.")
