# SPDX-License-Identifier: GPL-3.0-or-later
"""The steps of the fabric survey and of the traffic tests. Results go to the run's store, not into variables."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure

from ..module_utils._fabric.traffic import Job, Result
from ..module_utils._system.errors import Failure
from ..module_utils._typing import Reply
from ..plugin_utils._core import refusals
from ..plugin_utils._core.action import CycleAction
from ..plugin_utils._core.store import RUN, SETTINGS, Key
from ..plugin_utils._core.variables import plain
from ..plugin_utils._fabric import exchange, gather, options, survey, traffic
from ..plugin_utils._fabric.exchange import COMPLAINTS, JOBS, PASS, RESULTS, SERVERS
from ..plugin_utils._fabric.fleet import Fleet
from ..plugin_utils._fabric.model import FabricError
from ..plugin_utils._fabric.options import OPTIONS, Options
from ..plugin_utils._fabric.survey import FROM_UFM, SURVEYS, Surveyor

SURVEYOR: Key[Surveyor] = Key("surveyor")
# A batch, and the GUIDs of its cabled ports.
PORTS: Key[tuple[list[str], list[str]]] = Key("fabric-ports")
_STEPS = ("choose", "survey", "pair", "retest", "serve", "send", "stop", "collect")


class ActionModule(CycleAction):
    _VALID_ARGS = frozenset(("step", "host", "round"))

    def act(self) -> Reply:
        step = self._task.args.get("step")
        if step not in _STEPS:
            raise AnsibleActionFail(f"step is {step!r}. Write one of {', '.join(_STEPS)}.")
        self.host = str(self._task.args.get("host") or self.host)
        self.options = self.store.find(OPTIONS) or self._read_options()
        return getattr(self, f"_{step}")() or {}

    def _read_options(self) -> Options:
        chosen = options.read(self.variables, self._templar.template)
        strangers = set(chosen["surveyors"]) - set(plain(self.variables["ansible_play_hosts_all"]))
        if strangers:
            reason, remedy = f"{min(strangers)} is not in this run", "Name hosts of the play, within any --limit"
            raise FabricError(refusals.sentence("ib_fabric_surveyors", chosen["surveyors"], reason, remedy))
        gather.snapshot(chosen)
        gather.check_plan(chosen)
        self.store.save(OPTIONS, RUN, chosen)
        return chosen

    def _module(self, name: str, arguments: Reply, key: str) -> tuple[Any, str]:
        """The list under `key`, or None and why."""
        try:
            result = self.module(name, arguments)
        except AnsibleConnectionFailure as error:
            self.store.fail(self.host, "unreachable", str(error))
            return None, "the connection was lost"
        return plain(result.get(key)), f"{name} failed: {result.get('msg')}"

    def _choose(self) -> Reply:
        chosen, surveys = [], self.store.find(SURVEYS) or []
        # Most fabrics are covered by the first pass. The second then needs no look at the hosts.
        wanted, playing = self.store.find(PORTS), plain(self.variables["ansible_play_batch"])
        done = wanted and wanted[0] == playing and survey.covered(surveys).issuperset(wanted[1])
        if self.options["survey"] and not done and self.store.find(FROM_UFM) is None:
            fleet = gather.from_store(self.store, self.variables)
            chosen = survey.choose(fleet, surveys, self.options["surveyors"])
            in_vain = not fleet.subnets and bool(surveys or not chosen)
            if self._ask_ufm(fleet, in_vain):
                chosen = []
            guids = [port.guid for member in fleet.observed for port in member.cabled()]
            self.store.save(PORTS, RUN, (playing, guids))
        for each in chosen:
            self.store.save(SURVEYOR, each["host"], each)
        return {"surveyors": [each["host"] for each in chosen], "traffic": self.options["traffic"]}

    def _ask_ufm(self, fleet: Fleet, in_vain: bool) -> bool:
        """Whether the survey is UFM's. `in_vain` says that no host can survey, or that the first ones have failed."""
        source = self.options["source"]
        if source == "hosts" or (source == "auto" and not in_vain):
            return False
        readings = ((name, self.store.find(SETTINGS, name)) for name in fleet.members)
        host = next((name for name, read in readings if read and read["settings"]["ufm_partitions"]["url"]), None)
        if host is None and source == "ufm":
            raise FabricError(refusals.sentence("ufm_url", None, "ib_fabric_source is ufm", "Give UFM's address"))
        if host is None:
            return False
        from ..plugin_utils._fabric import from_ufm
        from ..plugin_utils._subnet import ufm

        node_guids = {guid: port.device["node_guid"] or guid for guid, port in fleet.ports.items()}
        try:
            self.store.save(FROM_UFM, RUN, from_ufm.survey(ufm.connect(host, self.variable), node_guids))
        except Failure as error:
            self.store.save(FROM_UFM, RUN, str(error))
        return True

    def _survey(self) -> None:
        mine, surveys = self.store.load(SURVEYOR, self.host), self.store.find(SURVEYS) or []
        seen = survey.covered(surveys)
        ports = [port for port in mine["ports"] if port["guid"] not in seen]
        if ports:
            limits = {key: self.options[key] for key in ("interval", "timeout")}
            found, why = self._module("ib_survey", {"ports": ports, "managers": mine["managers"], **limits}, "subnets")
            answers: list[Any] = found or [
                {"device": port["device"], "port": port["port"], "failure": why} for port in ports
            ]
            self.store.save(SURVEYS, RUN, survey.extend(surveys, self.host, answers))

    def _begin(self, tests: list[traffic.Test]) -> Reply:
        return {"rounds": exchange.begin(self.store, tests, self.options, int(self.variables.get("ansible_forks", 5)))}

    def _pair(self) -> Reply:
        fleet, playing = gather.from_store(self.store, self.variables), plain(self.variables["ansible_play_batch"])
        tests, devices = self.options["traffic_tests"], self.options["traffic_devices"]
        known = {device["name"] for member in fleet.observed if member.facts for device in member.facts["devices"]}
        if not known.issuperset(devices):
            reason, remedy = f"no host has {min(set(devices) - known)}", f"Name some of: {', '.join(sorted(known))}"
            raise FabricError(refusals.sentence("ib_fabric_traffic_devices", devices, reason, remedy))
        return self._begin(traffic.schedule(fleet, playing, tests, devices))

    def _retest(self) -> Reply:
        return self._begin(traffic.retests(self.store.load(PASS)["tests"]))

    def _traffic(self, step: str, jobs: list[Job] | list[Result], fault: str, **more: object) -> list[Result]:
        if not jobs:
            return []
        arguments = {"user": self.options["traffic_user"], "timeout": self.options["traffic_timeout"], **more}
        found, why = self._module("_ib_traffic", {"step": step, "jobs": jobs, **arguments}, "jobs")
        if found is None and fault:
            return [{"id": job["id"], "outcome": traffic.NOT_RUN, "fault": fault, "detail": why} for job in jobs]
        return found or []

    def _serve(self) -> None:
        mine = self.store.find(JOBS, self.host)
        if mine:
            servers = self._traffic("serve", mine["serve"], "server", lifetime=mine["lifetime"])
            self.store.save(SERVERS, self.host, servers)

    def _send(self) -> None:
        jobs = exchange.client_jobs(self.store, self.host, int(self._task.args["round"]))
        if jobs:
            earlier = self.store.find(RESULTS, self.host) or []
            self.store.save(RESULTS, self.host, earlier + self._traffic("send", jobs, "client"))

    def _stop(self) -> None:
        servers = [each for each in self.store.find(SERVERS, self.host) or () if each.get("pid")]
        if servers:
            self.store.save(COMPLAINTS, self.host, self._traffic("stop", servers, ""))

    def _collect(self) -> None:
        exchange.collect(self.store)
