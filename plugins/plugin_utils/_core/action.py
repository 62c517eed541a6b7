# SPDX-License-Identifier: GPL-3.0-or-later
"""What the actions of the observe, plan, apply, verify cycle share."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ...module_utils._system.errors import Failure, explain
from ...module_utils._typing import Reply
from . import fleet, interpreter, planning, roles
from .bulk import without_collector
from .cycle import Cycle, Stage
from .store import CHANGED, FAILURE, INFERRED, LOOK, OBSERVATION, OBSERVED, RESET, SETTINGS, Look, Store
from .variables import plain, read_settings, value_of

if TYPE_CHECKING:
    from ...module_utils._facts.observation import Observation, Wish

with without_collector():
    roles.planners()
DISCOVERED = "discovered_interpreter_python"


class Failed(Failure):
    """Ends the task with this result."""

    def __init__(self, result: Reply) -> None:
        self.result = result


class CycleAction(ActionBase):
    _supports_check_mode = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Reply:
        super().run(tmp, task_vars)
        self.variables, self.store = task_vars or {}, Store.of_this_run()
        self.host, self.cycle = plain(self.variables["inventory_hostname"]), Cycle(self.store, self._task.check_mode)
        self.result: dict[str, object] = {"changed": False}
        try:
            outcome = self.act()
        except Failed as failed:
            outcome = {**failed.result, "failed": True}
        except (Failure, OSError) as error:
            outcome = {"failed": True, "msg": explain(error)}
        return {**self.result, **outcome}

    def act(self) -> Reply:
        raise NotImplementedError

    @without_collector()
    def module(self, name: str, arguments: Mapping[str, object]) -> dict[str, Any]:
        try:
            result = self._execute_module(f"ibstack.infiniband.{name}", dict(arguments), task_vars=self.variables)
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        result.pop("invocation", None)
        if result.get("failed") and (advice := interpreter.no_room(result)):
            return {"failed": True, "explained": True, "msg": f"{self.host}: {advice}"}
        return result

    def tagged(self, offered: Sequence[str] | None = None) -> list[str]:
        """The roles of site.yml, or those `offered`, that the run's tags leave."""
        run_tags = set(self.variables["ansible_run_tags"])
        # A tag that the user put on the import of our playbook is on every role.
        if run_tags & set(self._task.tags) - {"always"}:
            run_tags.add("all")
        return roles.selected_by_tags(run_tags, self.variables["ansible_skip_tags"], offered)

    def selected(self) -> list[str]:
        """The task's `roles`, in order. `site` stands for those of site.yml that the run's tags leave."""
        names = plain(self._task.args.get("roles"))
        if names == ["site"]:
            names = self.tagged()
        elif not isinstance(names, list) or not set(names) <= set(roles.planners()):
            raise AnsibleActionFail(f"roles is {names!r}. List some of {', '.join(roles.planners())}.")
        return roles.in_order(names)

    def with_later(self, role: str) -> list[str]:
        """In site.yml a look after one role also serves the roles that follow it in the play."""
        work = self.cycle.work(self.host, roles.planners()[role].play) if "__ib_site" in self.variables else []
        return work[work.index(role) :] if role in work else [role]

    def share(self, selected: Sequence[str]) -> None:
        play = fleet.SITE if "__ib_site" in self.variables else self._task.get_play()._uuid
        if refusal := fleet.share(self.store, selected, play, self.variables, self.cycle.check_mode, self.variable):
            raise Failure(refusal)

    def variable(self, host: str, name: str) -> object:
        """Another host's `hostvars` lack the variables of the play, which this task has."""
        theirs = self.variables["hostvars"][host] if host != self.variables["inventory_hostname"] else {}
        try:
            if name in theirs:
                return value_of(theirs, name, lambda value: value)
            return value_of(self.variables, name, self._templar.template)
        except AnsibleError as error:
            # Ansible's own message may quote the value.
            why = f"{type(error).__name__}. Define what it refers to, or mark it !unsafe if it is no template"
            raise Failure(f"{host}: {name} cannot be expanded: {why}.") from None

    def plan(self, selected: Sequence[str], stage: Stage) -> None:
        self.share(selected)
        if refusal := self.cycle.plan(self.host, selected, stage):
            raise Failure(refusal)

    def observe(self, selected: Sequence[str], reuse: bool, survey: bool = False) -> bool:
        """Check the host's variables, and read the host once for all roles. False if it was not contacted."""
        store, host = self.store, self.host
        reading = read_settings(host, self.variables, self.variables["groups"], self._templar.template, selected)
        if reading != (store.find(SETTINGS, host) or store.find(INFERRED, host)):
            store.stamp(RESET)
        store.save(SETTINGS, host, reading)
        if roles.refusals_for(selected, reading["refusals"]):
            return False
        wish = json.loads(json.dumps(planning.wish(reading["settings"], selected, list(reading["refusals"]), survey)))
        last = store.find(LOOK, host)
        if last and reuse and self._still_holds(last, wish):
            return False
        taken = time.monotonic()
        try:
            result = self._read_host(wish)
        except AnsibleConnectionFailure as error:
            store.fail(host, "unreachable", str(error))
            raise
        if "observation" not in result:
            store.fail(host, "unreadable", str(result.get("msg")))
            raise Failed(result)
        seen: Observation = json.loads(result.pop("observation"))
        seen["probes"] = (store.load(OBSERVATION, host)["probes"] if last else {}) | seen["probes"]
        store.save(OBSERVATION, host, seen)
        store.save(LOOK, host, Look(taken=taken, wish=wish))
        store.drop(FAILURE, host)
        store.stamp(OBSERVED)
        self.result.update({key: value for key, value in result.items() if key != "changed"})
        return True

    def _still_holds(self, last: Look, wish: Wish) -> bool:
        """A change on any host counts: a subnet manager that starts there brings up the ports here."""
        old = last["wish"]
        return (
            not self.store.since(CHANGED, last["taken"])
            and all(set(wish[kind]) <= set(old[kind]) for kind in ("packages", "files", "units"))
            and all(old["probes"].get(role) == options for role, options in wish["probes"].items())
        )

    def _read_host(self, wish: Wish) -> dict[str, Any]:
        result = self.module("_ib_observe", {"request": wish})
        if "observation" in result or not interpreter.may_be_at_fault(result):
            return result
        found = interpreter.usable(self._low_level_execute_command(interpreter.SEARCH)["stdout"])
        configured = self._templar.template(self.variables.get("ansible_python_interpreter", "auto"))
        if found == configured:
            return result
        if found is None or not configured.startswith("auto"):
            return {"msg": interpreter.advice(self.host, configured, found)}
        # On RHEL 7, Ansible's own discovery takes Python 2 even where there is a Python 3.
        self.variables["ansible_facts"] = {**self.variables.get("ansible_facts", {}), DISCOVERED: found}
        return {**self.module("_ib_observe", {"request": wish}), "ansible_facts": {DISCOVERED: found}}
