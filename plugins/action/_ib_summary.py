# SPDX-License-Identifier: GPL-3.0-or-later
"""Once a run, on the controller: judge the cluster, print the summary and write the reports."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ansible import constants

from ..module_utils._findings.finding import ERROR, WARNING, Finding
from ..module_utils._system.errors import Failure, explain
from ..module_utils._typing import Reply
from ..plugin_utils._core import roles, values
from ..plugin_utils._core.action import CycleAction
from ..plugin_utils._core.bulk import without_collector
from ..plugin_utils._core.store import RUN, Key, Store
from ..plugin_utils._core.variables import plain
from ..plugin_utils._fabric import gather, options
from ..plugin_utils._fabric.fleet import OK, Fleet
from ..plugin_utils._fabric.options import OPTIONS, Options
from ..plugin_utils._fabric.rules.run import own_findings
from ..plugin_utils._report import changes, document, output, terminal

SUMMARY: Key[list[tuple[str, str]]] = Key("summary")
# What the doctor found, for a role that goes on from there.
FINDINGS: Key[list[Finding]] = Key("summary-findings")
FINISHED: Key[list[str]] = Key("summary-finished")
_COLOURS = {ERROR: "COLOR_ERROR", WARNING: "COLOR_CHANGED", "healthy": "COLOR_OK"}


class ActionModule(CycleAction):
    _VALID_ARGS = frozenset(("saved", "print"))
    _requires_connection = False

    @without_collector()
    def act(self) -> Reply:
        self._lines: list[tuple[str, str]] = []
        result: dict[str, Any] = {"verdict": None, "failing": {}}
        try:
            if values.boolean(self._task.args.get("print", False)):
                self._lines = self.store.find(SUMMARY) or []
            else:
                result.update(self._judge(self.store, self.variables))
        except Failure as error:
            result.update(failed=True, msg=str(error))
        # A thousand failing hosts would scroll the summary away, so it waits for them.
        self.store.save(SUMMARY, RUN, self._lines if result["failing"] else [])
        for severity, line in () if result["failing"] else self._lines:
            self._display.display(line, color=getattr(constants, _COLOURS[severity]) if severity in _COLOURS else None)
        return result

    def _judge(self, store: Store, variables: Mapping[str, Any]) -> Reply:
        if values.boolean(self._task.args.get("saved", False)):
            given = options.read(variables, self._templar.template, saved=True)
            saved = gather.from_files(given["file"], variables)
            saved.plan_files, saved.pattern_wanted = given["plan"], given["pattern"]
            return self._conclude(saved, given, [], False)
        chosen, batch = store.find(OPTIONS), plain(variables["ansible_play_batch"])
        # With `serial` this runs once a batch. A batch that failed as a whole ends the play.
        if batch and not self._is_last(store, batch, plain(variables["ansible_play_hosts"])):
            # A broken batch must count against max_fail_percentage. Only the doctor goes on to see every host.
            return {} if chosen else {"failing": _failing(own_findings(gather.from_store(store, variables)), batch)}
        fleet = gather.from_store(store, variables)
        fleet.captures = gather.saved_subnets(chosen["file"]) if chosen else []
        return self._conclude(fleet, chosen, batch, len(variables["ansible_play_hosts"]) < len(fleet.members))

    def _is_last(self, store: Store, batch: list[str], playing: list[str]) -> bool:
        """`playing` is in the inventory's order, whatever the play's `order` is."""
        finished = {*batch, *(store.find(FINISHED) or ())}
        # An earlier batch may have left this task out, by a `when` or an `end_host`.
        in_order = self._task.get_play().order in (None, "inventory")
        last = playing[-1] in batch if in_order else finished.issuperset(playing)
        store.save(FINISHED, RUN, [] if last else list(finished))
        return last

    def _conclude(self, fleet: Fleet, chosen: Options | None, batch: list[str], fails_anyway: bool) -> Reply:
        """Without `chosen` options, as in site.yml, only the hosts' own findings count, and no file is written."""
        fleet.snapshot = gather.snapshot(chosen) if chosen else None
        if not self._task.check_mode:
            for member in fleet.members.values():
                member.pending = []
        findings = _diagnose(fleet) if chosen else own_findings(fleet)
        report = document.build(fleet, findings, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()))
        if chosen:
            from ..plugin_utils._report import versions

            versions.add(report, fleet)
        self._lines = terminal.summary(report)
        if "__ib_site" in self.variables:
            self._tell_changes(fleet, report["time"])
        written = self._write(report, chosen, fleet) if chosen and not self._task.check_mode else []
        if chosen:
            self.store.save(FINDINGS, RUN, findings)
        failing = _failing(findings, batch)
        result: dict[str, object] = {
            "verdict": report["verdict"],
            "counts": report["counts"],
            "files": written,
            "failing": failing,
        }
        if report["verdict"] == ERROR and not failing and not fails_anyway:
            result.update(failed=True, msg=f"InfiniBand: {document.headline(report)}. See the summary above.")
        elif not failing and not fails_anyway and self._checked_nothing(fleet, bool(chosen)):
            reason = next((text for each in fleet.observed for role, text in each.notices if role == "ib_health"), "")
            result.update(
                failed=True, msg=f"InfiniBand: no host was checked ({reason}), and that is all that this run is for."
            )
        return result

    def _checked_nothing(self, fleet: Fleet, doctor: bool) -> bool:
        only_checks = doctor or ("__ib_site" in self.variables and self.tagged() and not roles.changing(self.tagged()))
        return bool(only_checks and fleet.observed) and not any(member.live for member in fleet.observed)

    def _tell_changes(self, fleet: Fleet, now: str) -> None:
        failed = {name: member.status != OK for name, member in fleet.members.items()}
        found = changes.collect(self.store, failed, self.cycle.check_mode, now)
        self._lines += terminal.printable(changes.lines(found))
        if path := changes.destination(self.variables, self._templar.template):
            try:
                output.write(Path(path), changes.text(found))
            except OSError as error:
                raise Failure(f"ib_changes_file was not written. {explain(error)}") from None

    def _write(self, report: document.Report, chosen: Options, fleet: Fleet) -> list[str]:
        from ..plugin_utils._fabric import slurm

        written = []
        if chosen["report_dir"]:
            directory = Path(chosen["report_dir"])
            written = output.write_reports(report, directory) + output.write_cabling(fleet, directory)
            self._lines.append(("", f"Written to {chosen['report_dir']}: {', '.join(Path(f).name for f in written)}"))
            if any(name.endswith("topology.conf") for name in written) and report["fabric"]:
                for flaw in slurm.warnings(report["fabric"], report["findings"]):
                    self._lines += terminal.left_out(*flaw)
        if chosen["save_snapshot"] and chosen["snapshot"]:
            written.append(output.write_snapshot(report, Path(chosen["snapshot"]), fleet.read_in_full))
            self._lines.append(("", f"Snapshot saved: {written[-1]}"))
        return written


def _diagnose(fleet: Fleet) -> list[Finding]:
    """Ansible compiles each imported file anew on every run, so site.yml does not import the fleet rules."""
    from ..plugin_utils._fabric import engine

    return engine.diagnose(fleet)


def _failing(findings: Iterable[Finding], batch: list[str]) -> dict[str, str]:
    """Each host's first error. Hosts fail in a task of their own, so that the recap blames the right ones."""
    failing: dict[str, str] = {}
    playing = set(batch)
    for finding in findings:
        for host in playing.intersection(finding["hosts"]) if finding["severity"] == ERROR else ():
            failing.setdefault(host, ": ".join(filter(None, (finding["id"], finding["subject"], finding["evidence"]))))
    return failing
