# SPDX-License-Identifier: GPL-3.0-or-later
"""Check a host's variables, read the host once for all roles, and keep both in the run's store."""

from __future__ import annotations

import json
import time
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ..plugin_utils._core import interpreter, roles, values
from ..plugin_utils._core.action import CycleAction
from ..plugin_utils._core.context import Record
from ..plugin_utils._core.planning import merged_request
from ..plugin_utils._core.store import Store
from ..plugin_utils._core.variables import read_settings

DISCOVERED = "discovered_interpreter_python"


class ActionModule(CycleAction):
    _VALID_ARGS = frozenset(("roles", "reuse"))

    def act(self, host: str, variables: dict[str, Any], store: Store) -> Record:
        selected = self.selected(variables)
        record = read_settings(host, variables, variables["groups"], self._templar.template, selected)
        if record != store.load("settings", host):
            store.save("settings", host, record)
            store.stamp("news")
        if roles.refusals_for(selected, record["refusals"]):
            return {"observed": False}

        request = json.loads(json.dumps(merged_request(record["settings"], selected, list(record["refusals"]))))
        last = store.load("observation", host)
        if last and values.boolean(self._task.args.get("reuse", False)) and _still_holds(last, request, store):
            return {"observed": False}

        taken = time.monotonic()
        try:
            result = self._read_host(host, request, variables)
        except AnsibleConnectionFailure as error:
            store.fail(host, "unreachable", str(error))
            raise
        if "observation" not in result:
            store.fail(host, "unreadable", str(result.get("msg")))
            return {**result, "failed": True}

        observation = json.loads(result.pop("observation"))
        observation["probes"] = {**(last["probes"] if last else {}), **observation["probes"]}
        store.save("observation", host, {**observation, "taken": taken, "request": request})
        store.drop("failure", host)
        store.stamp("news")
        result.pop("invocation", None)
        return {**result, "observed": True}

    def _read_host(self, host: str, request: Record, variables: dict[str, Any]) -> Record:
        result = self._module(request, variables)
        if "observation" in result or not interpreter.may_be_at_fault(result):
            return result
        found = interpreter.usable(self._low_level_execute_command(interpreter.SEARCH)["stdout"])
        configured = self._templar.template(variables.get("ansible_python_interpreter", "auto"))
        if found == configured:
            return result
        if found is None or not configured.startswith("auto"):
            return {"msg": interpreter.advice(host, configured, found)}
        # On RHEL 7, Ansible's own discovery takes Python 2 even where there is a Python 3.
        variables["ansible_facts"] = {**variables.get("ansible_facts", {}), DISCOVERED: found}
        return {**self._module(request, variables), "ansible_facts": {DISCOVERED: found}}

    def _module(self, request: Record, variables: dict[str, Any]) -> Record:
        try:
            return self._execute_module("ibstack.infiniband._ib_observe", {"request": request}, task_vars=variables)
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)


def _still_holds(last: Record, request: Record, store: Store) -> bool:
    """A change on any host counts: a subnet manager that starts there brings up the ports here."""
    old = last["request"]
    return (
        not store.since("change", last["taken"])
        and all(set(request[kind]) <= set(old[kind]) for kind in ("packages", "files", "units"))
        and all(old["probes"].get(role) == options for role, options in request["probes"].items())
    )
