# SPDX-License-Identifier: GPL-3.0-or-later
"""The steps of the acceptance test. Results go to the run's store, not into variables."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure
from ansible.release import __version__ as ansible_version

from ..module_utils._accept.readiness import Idleness
from ..module_utils._findings.finding import count
from ..module_utils._system.errors import Failure
from ..module_utils._typing import Reply
from ..plugin_utils._accept import blame, document, exchange, options, output, rails, resurvey
from ..plugin_utils._accept.exchange import ANSWER, CALLED_OFF, IDLENESS, ORDERS, PORTS, STATE, Answer
from ..plugin_utils._accept.run import Dropout, Run
from ..plugin_utils._core import refusals, scope, values
from ..plugin_utils._core.action import CycleAction
from ..plugin_utils._core.bulk import without_collector
from ..plugin_utils._core.store import OBSERVATION, RUN, Key
from ..plugin_utils._core.variables import plain, value_of
from ..plugin_utils._fabric import gather
from ..plugin_utils._fabric.fleet import Fleet
from ..plugin_utils._fabric.options import OPTIONS as FABRIC_OPTIONS
from ..plugin_utils._fabric.rules.run import HOST_FAILED
from ..plugin_utils._fabric.survey import SURVEYS
from ._ib_summary import _COLOURS, FINDINGS

OPTIONS: Key[options.Options] = Key("accept-options")
AFTERMATH: Key[blame.Aftermath] = Key("accept-aftermath")
# When the doctor had read the switches' counters.
LOOKED: Key[float] = Key("accept-looked")
SUMMARY: Key[list[tuple[str, str]]] = Key("accept-summary")
_STEPS = ("begin", "choose", "prepare", "plan", "start", "watch", "finish", "survey", "conclude", "print")
_SLURM = {"node": values.optional(values.name()), "path": values.optional(values.path)}


class ActionModule(CycleAction):
    _VALID_ARGS = frozenset(("step", "host", "until"))

    @without_collector()
    def act(self) -> Reply:
        step = self._task.args.get("step")
        if step not in _STEPS:
            raise AnsibleActionFail(f"step is {step!r}. Write one of {', '.join(_STEPS)}.")
        self.host = str(self._task.args.get("host") or self.host)
        return getattr(self, f"_{step}")() or {}

    def _begin(self) -> None:
        if len(self.variables["ansible_play_batch"]) < len(self.variables["ansible_play_hosts"]):
            raise Failure("The role ib_accept loads all hosts at once. Run it in a play without `serial`.")
        self.store.save(OPTIONS, RUN, options.read(self.variables, self._templar.template))
        self.store.drop(FINDINGS)

    def _fleet(self) -> Fleet:
        """After the rescue of a run_once task, ansible_play_hosts lacks all hosts but one. So ask the doctor."""
        failed = {host for each in self.store.load(FINDINGS) if each["id"] == HOST_FAILED.id for host in each["hosts"]}
        playing = [host for host in plain(self.variables["ansible_play_hosts_all"]) if host not in failed]
        return gather.from_store(self.store, {**self.variables, "ansible_play_hosts": playing})

    def _choose(self) -> None:
        if self.store.find(FINDINGS) is None:
            raise Failure("The doctor did not finish, so nothing was loaded or accepted. See its message above.")
        chosen, fleet = self.store.load(OPTIONS), self._fleet()
        known = {device["name"] for member in fleet.observed for device in member.devices()}
        if known and not known.issuperset(chosen["devices"]):
            reason = f"no host has {min(set(chosen['devices']) - known)}"
            remedy = f"Name some of: {', '.join(sorted(known))}"
            raise Failure(refusals.sentence("ib_accept_devices", chosen["devices"], reason, remedy))
        self.store.save(AFTERMATH, RUN, blame.Aftermath())
        self.store.save(LOOKED, RUN, time.monotonic())
        exchange.begin(self.store, Run(chosen, rails.layout(fleet, chosen["devices"]), not self._task.check_mode))

    def _call(self, name: str, arguments: Mapping[str, object]) -> dict[str, Any]:
        try:
            result = self.module(name, arguments)
        except AnsibleConnectionFailure:
            raise Failure("the connection was lost") from None
        if result.get("failed"):
            raise Failure(str(result.get("msg")))
        return plain(result)

    def _ask(self, step: str, **request: object) -> dict[str, Any]:
        """Empty if the host drops out, which is then its answer."""
        try:
            said = self._call("_ib_load", {"step": step, "request": request})
        except Failure as error:
            self.store.save(ANSWER, self.host, Answer(dropout=Dropout(str(error))))
            return {}
        if said.get("busy"):
            self.store.save(ANSWER, self.host, Answer(dropout=Dropout(said["busy"], busy=True)))
            return {}
        return said

    def _idleness(self) -> Idleness:
        slurm = options.parsed(self.variables, self._templar.template, "ib_rollout_slurm_", _SLURM)
        hostname = self.store.load(OBSERVATION, self.host)["system"].get("hostname")
        names = [form for name in filter(None, (hostname, self.host)) for form in (name, name.partition(".")[0])]
        return {
            "names": [str(slurm["node"])] if slurm["node"] else list(dict.fromkeys(names)),
            "slurm_path": str(slurm["path"] or ""),
            "ignore": self.store.load(OPTIONS)["ignore_processes"],
        }

    def _prepare(self) -> None:
        ports, chosen = self.store.find(PORTS, self.host), self.store.load(OPTIONS)
        if not ports:
            return
        idleness, asked = self._idleness(), time.time()
        self.store.save(IDLENESS, self.host, idleness)
        if said := self._ask("prepare", ports=ports, idleness=idleness, user=chosen["user"], tcp_port=chosen["port"]):
            answer = Answer(setup=said["setup"], counters=said["counters"], reached=time.time())
            answer["ahead"] = exchange.clock_ahead((asked, answer["reached"]), said["clock"])
            if said["setup"]["lacks"]:
                answer["dropout"] = Dropout(said["setup"]["lacks"])
            self.store.save(ANSWER, self.host, answer)

    def _plan(self) -> Reply:
        state = exchange.plan(self.store)
        if state.hosts:
            current = state.run.rounds[-1]
            title = f"round {current.number}: {count(len(current.pairs), 'pair')} for {current.seconds} s"
            return {"round": title, "visits": state.visits}
        surveys = [each for each in self.store.find(SURVEYS) or () if "fabric" in each and state.run.rounds]
        return {"round": "", "surveyors": list(dict.fromkeys(each["host"] for each in surveys))}

    def _start(self) -> None:
        orders = self.store.find(ORDERS, self.host)
        if orders and (said := self._ask("start", orders=orders, idleness=self.store.load(IDLENESS, self.host))):
            answer = Answer(pid=said["pid"]) if said["pid"] else Answer(late=True)
            self.store.save(ANSWER, self.host, Answer(**answer, reached=time.time()))
            if not said["pid"]:
                exchange.late(self.store)

    def _watch(self) -> None:
        """A host that cannot be reached now may still finish."""
        answer = self.store.find(ANSWER, self.host) or Answer()
        if "pid" in answer and not self.store.find(CALLED_OFF):
            until = self.store.load(ORDERS, self.host)["start"] + float(self._task.args["until"])
            with suppress(Failure):
                self._call("_ib_load", {"step": "watch", "request": {"pid": answer["pid"], "until": until}})

    def _finish(self) -> None:
        answer, cancel = self.store.find(ANSWER, self.host) or Answer(), bool(self.store.find(CALLED_OFF))
        if "pid" not in answer:
            return
        ports = self.store.load(PORTS, self.host)
        if said := self._ask("finish", pid=answer["pid"], cancel=cancel, ports=ports):
            self.store.save(ANSWER, self.host, Answer(**answer, readings=said["readings"], counters=said["counters"]))

    def _survey(self) -> None:
        aftermath, timeout = self.store.load(AFTERMATH), self.store.load(FABRIC_OPTIONS)["timeout"]
        surveys = [each for each in self.store.load(SURVEYS) if "fabric" in each]
        fleet, slow = self._fleet(), blame.to_trace(self.store.load(STATE).run.evidence())
        for index, survey in enumerate(surveys):
            if survey["host"] != self.host:
                continue
            place = {"device": survey["device"], "port": survey["port"]}
            pairs = [pair for pair in slow if pair.sender.subnet == index]
            try:
                (said,) = self._call("ib_survey", {"ports": [place], "interval": 0, "timeout": timeout})["subnets"]
                seconds = round(time.monotonic() - self.store.load(LOOKED))
                aftermath.subnets[index] = resurvey.subnet(fleet.subnets[index], said, seconds)
                if pairs:
                    lids = [(pair.sender.lid, pair.receiver.lid) for pair in pairs]
                    routes = self._call("_ib_load", {"step": "trace", "request": {**place, "lids": lids}})["routes"]
                    aftermath.routes.update(resurvey.routes(fleet.subnets[index], pairs, routes))
            except Failure as error:
                aftermath.subnets.setdefault(index, str(error))
        self.store.save(AFTERMATH, RUN, aftermath)

    def _conclude(self) -> Reply:
        fleet, run, aftermath = self._fleet(), self.store.load(STATE).run, self.store.load(AFTERMATH)
        for index in range(len(fleet.subnets)) if run.rounds else ():
            aftermath.subnets.setdefault(index, "it was not read again")
        plan = value_of(self.variables, "ib_fabric_plan", self._templar.template)
        circumstances: document.Circumstances = {
            "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            "versions": {"collection": output.collection_version(), "ansible": ansible_version},
            "plan": ", ".join(map(str, values.sequence(plan))) or None,
            "left_out": sorted(scope.members(plain(self.variables["groups"])) - set(fleet.members)),
        }
        result = document.build(run, fleet, self.store.load(FINDINGS), aftermath, circumstances)
        lines, directory = output.summary(result), self.store.load(FABRIC_OPTIONS)["report_dir"]
        files = output.write(result, Path(directory)) if directory and run.loads else []
        lines += [("", f"Written to {directory}: accept.html, accept.json")] if files else []
        self.store.save(SUMMARY, RUN, lines)
        failing = {host["name"]: host["findings"] for host in result["hosts"] if host["verdict"] == document.FAIL}
        return {"verdict": result["verdict"], "failing": failing, "files": files, "headline": document.headline(result)}

    def _print(self) -> None:
        for severity, line in self.store.load(SUMMARY):
            self._display.display(line, color=getattr(constants, _COLOURS[severity]) if severity in _COLOURS else None)
