# SPDX-License-Identifier: GPL-3.0-or-later
"""Once a run, on the controller: write an inventory that describes the observed hosts."""

from __future__ import annotations

import functools
import json
import re
import shutil
import time
from pathlib import Path

from ..module_utils._system.errors import Failure
from ..module_utils._typing import Reply
from ..plugin_utils._adopt import inventory
from ..plugin_utils._core import fleet, refusals, roles, values
from ..plugin_utils._core.action import CycleAction
from ..plugin_utils._core.context import Cluster, Description
from ..plugin_utils._core.store import FAILURE, OBSERVATION, SETTINGS
from ..plugin_utils._core.variables import plain, value_of
from ..plugin_utils._fabric import files, gather
from ..plugin_utils._report import output

SNAPSHOT = "cabling.json"
# How to reach a host. Passwords are not among these.
CARRIED = (
    "ansible_host", "ansible_port", "ansible_user", "ansible_connection", "ansible_become", "ansible_become_user",
    "ansible_become_method", "ansible_python_interpreter", "ansible_pipelining", "ansible_ssh_private_key_file",
    "ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args", "ib_management_address",
    "ansible_ssh_host", "ansible_ssh_port", "ansible_ssh_user", "ansible_private_key_file", "ansible_ssh_executable",
)  # fmt: skip


class ActionModule(CycleAction):
    _VALID_ARGS = frozenset(("check",))
    _requires_connection = False

    def act(self) -> Reply:
        given = value_of(self.variables, "ib_adopt_dir", self._templar.template)
        try:
            directory = Path(values.place(given))
        except values.Invalid:
            remedy = "Run with -e ib_adopt_dir=DIRECTORY"
            raise Failure(refusals.sentence("ib_adopt_dir", given, "the inventory needs a place", remedy)) from None
        if self._task.args.get("check"):
            return {"skipped": True}
        everyone = plain(self.variables["ansible_play_hosts_all"])
        left_out = {host: f"{why['kind']}." for host in everyone if (why := self.store.find(FAILURE, host))}
        hosts = [host for host in everyone if host not in left_out]
        if refusal := fleet.aliases(self.store, hosts):
            raise Failure(refusal)
        described = self._describe(hosts)
        for host in hosts:
            said = described[host]
            if not (self._has_adapter(host) or said.variables["ib_nodes"]["ipoib_interfaces"] or said.groups):
                del described[host]
                left_out[host] = "it has no InfiniBand adapter and no IPoIB interface."
        if not described:
            raise Failure("No host has an InfiniBand adapter or an IPoIB interface, so there is nothing to adopt.")
        wanted = self._snapshot(directory / SNAPSHOT, described)
        wanted[directory / "hosts.yml"], remarks = inventory.text(described, left_out)
        changed = [self._write(path, text) for path, text in wanted.items()]
        verb = "Would write" if self.cycle.check_mode else "Written"
        self._display.display("\n".join([*remarks, f"{verb}: {', '.join(map(str, wanted))}"]))
        return {"changed": False, "written": any(changed)}

    def _has_adapter(self, host: str) -> bool:
        facts = self.store.load(OBSERVATION, host)["facts"]
        ports = [port["kind"] for device in facts["devices"] for port in device["ports"]]
        return "infiniband" in ports or (not ports and bool(facts["adapters"]))

    def _describe(self, hosts: list[str]) -> dict[str, Description]:
        seen = functools.lru_cache(maxsize=64)(functools.partial(self.store.find, OBSERVATION))
        cluster = Cluster(
            hosts, hosts, lambda host: self.store.load(SETTINGS, host)["settings"], seen, variable=self.variable
        )
        found = {host: self._connection_of(host) for host in hosts}
        for role in roles.planners().values():
            for host, said in (role.describe(cluster) if role.describe else {}).items():
                for group, variables in said.variables.items():
                    found[host].variables[group] |= variables
                found[host].groups += said.groups
                found[host].notes += said.notes
        return found

    def _connection_of(self, host: str) -> Description:
        said, variables = Description(), self.variables["hostvars"][host]
        given = {name: plain(variables[name]) for name in CARRIED if name in variables}
        secrets = [name for name, value in given.items() if re.search(r"(?i)sshpass|(password|token)[ =]", str(value))]
        said.variables["ib_nodes"] |= {name: value for name, value in given.items() if name not in secrets}
        secrets += [name for name in variables if re.fullmatch(r"ansible_\w*pass(word)?", name)]
        if secrets:
            said.notes.append(f"Give {' and '.join(secrets)} as before: no password is written here.")
        return said

    def _snapshot(self, path: Path, described: dict[str, Description]) -> dict[Path, str]:
        surveyed = gather.from_store(self.store, self.variables)
        if not (surveyed.fabric and surveyed.read_in_full):
            for said in described.values():
                said.notes.append("There is no cabling snapshot: the fabric was not read in full. doctor.yml says why.")
            return {}
        for said in described.values():
            said.variables["ib_nodes"]["ib_fabric_snapshot"] = str(path)
        old = files.read(path) if path.exists() else None
        same = old and old["fabric"] == json.loads(json.dumps(surveyed.fabric))
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        return {path: files.snapshot_text(surveyed.fabric, (old["time"] if old and same else None) or now)}

    def _write(self, path: Path, text: str) -> bool:
        """What it replaces may be the user's own inventory, and is kept beside it."""
        old = path.read_bytes() if path.exists() else None
        if old == text.encode() or self.cycle.check_mode:
            return False
        if old is not None:
            shutil.copy2(path, f"{path}.{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}~")
        output.write(path, text)
        return True
