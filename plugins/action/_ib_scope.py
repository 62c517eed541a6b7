# SPDX-License-Identifier: GPL-3.0-or-later
"""Ansible calls a play that matches no host, or runs no task, a success. This task comes first, and does not."""

from __future__ import annotations

from ansible import context

from ..module_utils._system.errors import Failure
from ..module_utils._typing import Reply
from ..plugin_utils._core import roles, scope
from ..plugin_utils._core.action import CycleAction
from ..plugin_utils._core.variables import plain


class ActionModule(CycleAction):
    _VALID_ARGS = frozenset(("tags", "any_host"))
    _requires_connection = False

    def act(self) -> Reply:
        inventory = plain(self.variables["groups"])
        if self._task.args.get("any_host") and not inventory.get("ib_nodes"):
            inventory["ib_nodes"] = inventory["all"]
        if not scope.members(inventory):
            raise Failure(
                f"ib_nodes is {'empty' if 'ib_nodes' in inventory else 'missing'} in the inventory "
                f"({', '.join(self.variables['ansible_inventory_sources'])}), so there is no host to work on. "
                "Put every InfiniBand host in the group ib_nodes, and name the inventory with -i."
            )
        offered = plain(self._task.args["tags"])
        offered = roles.site() if offered == ["site"] else offered
        idle = scope.why_idle(inventory, plain(self.variables["ansible_play_hosts_all"]), offered, self.tagged(offered))
        if idle and scope.is_all_there_is(context.CLIARGS.get("args") or ()):
            raise Failure(idle)
        if idle:
            self._display.warning(f"ibstack.infiniband: {idle}")
        return {"skipped": not idle}
