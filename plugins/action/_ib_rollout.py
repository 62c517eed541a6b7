# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's part in a rollout. `plugin_utils/_ib_rollout/ledger.py` decides; this passes things on."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail

from ..module_utils._typing import Reply
from ..plugin_utils._core import roles
from ..plugin_utils._core.action import CycleAction
from ..plugin_utils._core.variables import plain
from ..plugin_utils._ib_rollout import report
from ..plugin_utils._ib_rollout.ledger import Ledger

DRIVERS = ("ofed", "mpss")


class ActionModule(CycleAction):
    _VALID_ARGS = frozenset(("step", "work", "slurm", "drained", "reason", "task", "result"))
    _requires_connection = False

    def act(self) -> Reply:
        host, arguments, ledger = self.host, plain(self._task.args), Ledger(self.store)
        match arguments.get("step"):
            case "enlist":
                enlisted = ledger.enlist(host, arguments["work"], arguments["slurm"])
                if enlisted["warning"]:
                    self._display.warning(enlisted["warning"])
                return enlisted
            case "roll_call":
                return {"witness": ledger.roll_call(plain(self.variables["ansible_play_hosts_all"]))}
            case "schedule":
                return self._schedule(ledger, arguments["drained"])
            case "held":
                ledger.record(host, "held", arguments["reason"])
            case "failed":
                return {"reason": ledger.record(host, "failed", report.failure(arguments["task"], arguments["result"]))}
            case "done":
                ledger.record(host, "done", arguments["slurm"]["reason"] if arguments["slurm"].get("theirs") else "")
            case "forget":
                ledger.forget(host)
            case "take_stock":
                stock = ledger.take_stock(host)
                self._display.display(stock.pop("progress"))
                return stock
            case "summary":
                self._display.display(report.summary(ledger.schedule, ledger.outcomes()))
            case "verdict":
                outcome = ledger.outcome(host)
                if outcome and outcome["kind"] != "done":
                    return {"failed": True, "msg": report.verdict(outcome)}
            case unknown:
                raise AnsibleActionFail(f"step is {unknown!r}. See `ansible-doc ibstack.infiniband._ib_rollout`.")
        return {}

    def _schedule(self, ledger: Ledger, nodes: Any) -> Reply:
        playing = plain(self.variables["ansible_play_hosts_all"])
        schedule = ledger.make_schedule(playing, nodes, bool(self._task.check_mode))
        self._display.display(report.plan(schedule, ledger.steps(), ledger.versions()))
        changing = roles.changing(self.tagged())
        drivers = [role for role in changing if role in DRIVERS]
        return {
            "changed": schedule["check_mode"] and bool(schedule["batches"]),
            "canaries": schedule["canaries"],
            "passes": [drivers, changing] if drivers else [changing],
        }
