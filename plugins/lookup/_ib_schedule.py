# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: _ib_schedule
short_description: What this run has worked out so far
description: [Internal to the collection's roles and playbooks.]
author: The ibstack maintainers (@ibstack)
options:
  _terms:
    description:
      - V(hosts) or V(sizes) of a rollout's batches.
      - V(hosts), V(work) or V(turns), and a play of site.yml.
      - V(plan), and a role.
    type: list
    elements: str
    required: true
"""

import json
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils._core import schedule
from ..plugin_utils._core.store import PLANS, Store
from ..plugin_utils._ib_rollout.ledger import Ledger

NOBODY = ["!all"]


class LookupModule(LookupBase):
    def run(self, terms: list[Any], variables: Any = None, **kwargs: Any) -> list[Any]:
        store = Store.of_this_run()
        match list(terms):
            case ["hosts"]:
                return [host for batch in Ledger(store).batches_to_run() for host in batch] or NOBODY
            case ["sizes"]:
                return [len(batch) for batch in Ledger(store).batches_to_run()] or [1]
            case ["hosts", play]:
                return schedule.hosts(store, play) or NOBODY
            case ["work", play]:
                return schedule.work(store, variables["inventory_hostname"], play)
            case ["turns", play]:
                return schedule.turns(store, variables["inventory_hostname"], play)
            case ["plan", role]:
                return [
                    json.loads(json.dumps((store.find(PLANS, variables["inventory_hostname"]) or {}).get(role, {})))
                ]
        raise AnsibleLookupError(f"_ib_schedule does not know {terms}.")
