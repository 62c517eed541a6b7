# SPDX-License-Identifier: GPL-3.0-or-later
"""Install and remove the command, its form for Slurm, and its timer. No file of Slurm or NHC is touched."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, TypeAlias, TypedDict

from ...module_utils._findings.node import Expect
from ...module_utils._ib_check.probe import LIBRARIES, Probe
from .._core import context as core
from .._core import published, roles, steps
from .._core.steps import Change, Step
from .planner import COMMAND, FILES, FOR_SLURM, SERVICE, TIMER, UNITS, Own

if TYPE_CHECKING:
    from ...module_utils._system.steps import Command

HEAD = "# Written by ibstack.infiniband (ib_check_enabled). Changes here are overwritten.\n"
METRICS = "ibstack.prom"
MEMORY = "/run/ibstack-check"
REMOVAL = (
    "ibstack-check goes. Take it out of slurm.conf and nhc.conf, since NHC drains a node whose check is missing, "
    "and resume the nodes that it has drained."
)
# Slurm gives its HealthCheckProgram no arguments.
WRAPPER = f"#!/bin/sh\n{HEAD}exec {COMMAND} --slurm\n"
SERVICE_UNIT = """\
[Unit]
Description=Check InfiniBand for node_exporter

[Service]
Type=oneshot
ExecStartPre=/bin/mkdir -p {directory}
ExecStart={command} --baseline timer --format prometheus --output {directory}/{name}
SuccessExitStatus=1
TimeoutStopSec=2
"""
TIMER_UNIT = """\
[Unit]
Description=Check InfiniBand for node_exporter

[Timer]
OnActiveSec=1
OnUnitInactiveSec={interval}
AccuracySec=1

[Install]
WantedBy=timers.target
"""


class Settings(published.Everything):
    ib_check: Own


class Work(TypedDict):
    """The arguments of the module _ib_check_library, which runs before the files change."""

    commands: list[Command]
    remove: list[str]
    release: str | None
    keep: list[str]


class Plan(steps.Plan, total=False):
    work: Work
    warnings: list[str]


Context: TypeAlias = core.Context[Settings, Probe, None]


def plan(context: Context) -> Plan:
    enabled = context.settings["ib_check"]["enabled"]
    ours = {path: text for path in FILES if HEAD in (text := _content(context, path))}
    work = Work(commands=[], remove=[], release=None, keep=[])
    wanted = _files(context) if enabled else {}
    first = _retire_timer(context, ours, wanted, work)
    first += _install(context, work) if enabled else _uninstall(context, work)
    edits = context.edits({**dict.fromkeys(ours), **wanted}, programs=[COMMAND, FOR_SLURM])
    changed = {step.file["path"] for step in edits if step.file}
    last = _systemd(context, bool(work["commands"]) or any(path.startswith(UNITS) for path in changed))
    if enabled and (first or COMMAND in changed):
        last.insert(0, steps.run(f"run {COMMAND}", None, {"argv": [COMMAND, "--help"]}))
    return {"steps": first + edits + last, "work": work, "warnings": [REMOVAL] * (COMMAND in ours and not enabled)}


def _content(context: Context, path: str) -> str:
    return (context.files[path]["content"] if path in context.files else None) or ""


def _is_live(context: Context) -> bool:
    return context.common["activate"] and context.system["systemd"]


def _files(context: Context) -> dict[str, str]:
    from . import program

    own, python, expects = context.settings["ib_check"], context.probe["python"], roles.planners()["ib_health"].expects
    if re.search(r"\s", python):
        reason = "no script can name an interpreter with a space in its path"
        context.refuse("ansible_python_interpreter", python, reason, "Name another Python, 3.6 or later")
    launcher = program.launcher(
        python,
        expects(context) if expects else Expect(),
        {
            "expect": None,
            "ask_manager": own["ask_manager"],
            "timeout": own["timeout"],
            "interval": own["interval"] if own["textfile_dir"] else None,
            "slurm_path": own["slurm_path"] or "",
        },
        HEAD,
    )
    files = {COMMAND: launcher, FOR_SLURM: WRAPPER}
    if own["textfile_dir"]:
        if context.common["activate"] and not context.system["systemd"]:
            remedy = f"Leave it unset, and have cron run {COMMAND} --format prometheus --output FILE"
            context.refuse("ib_check_textfile_dir", own["textfile_dir"], "systemd does not run here", remedy)
        files[UNITS + SERVICE] = HEAD + SERVICE_UNIT.format(
            command=COMMAND, directory=own["textfile_dir"], name=METRICS
        )
        files[UNITS + TIMER] = HEAD + TIMER_UNIT.format(interval=own["interval"])
    return files


def _install(context: Context, work: Work) -> list[Step]:
    """The release that the command names until now stays, for a run that is under way."""
    from . import program

    new, old = program.release(), program.release_of(_content(context, COMMAND))
    if context.probe["libraries"].get(new) == new:
        return []
    work["release"], work["keep"] = new, [new, *filter(None, [old])]
    return [
        Step(f"install the rules in {LIBRARIES}", Change(LIBRARIES, "rules", "damaged" if old == new else old, new))
    ]


def _uninstall(context: Context, work: Work) -> list[Step]:
    if not context.probe["libraries"]:
        return []
    work["remove"] += [*[MEMORY] * context.common["activate"], LIBRARIES]
    return [Step(f"remove {LIBRARIES}", Change(LIBRARIES, "", "present", "absent"))]


def _metrics(service: str) -> list[str]:
    return re.findall(rf"(?m)^ExecStart=.* --output (/\S+/{re.escape(METRICS)})$", service)


def _retire_timer(context: Context, ours: dict[str, str], wanted: dict[str, str], work: Work) -> list[Step]:
    """node_exporter would serve the last metrics for ever, and only the old service says where they are."""
    goes = UNITS + TIMER in ours and UNITS + TIMER not in wanted
    stale = [
        path
        for path in _metrics(ours.get(UNITS + SERVICE, ""))
        if path not in _metrics(wanted.get(UNITS + SERVICE, ""))
    ]
    if not goes and not stale:
        return []
    if _is_live(context):
        units = [name for name in (TIMER, SERVICE) if UNITS + name in ours]
        work["commands"].append({"step": f"stop {TIMER}", "argv": ["systemctl", "stop", *units]})
    if goes:
        work["commands"].append({"step": f"disable {TIMER}", "argv": ["systemctl", "--root=/", "disable", TIMER]})
    work["remove"] += stale
    found = [Step(f"disable {TIMER}", Change(TIMER, "", "enabled", "disabled"))] * goes
    return found + [Step(f"remove {path}", Change(path, "", "present", "absent")) for path in stale]


def _systemd(context: Context, changes: bool) -> list[Step]:
    live = _is_live(context)
    if not context.settings["ib_check"].get("textfile_dir"):
        return [steps.reload_systemd()] * (live and changes)
    timer = context.units[TIMER]
    changes = changes or any(unit["exists"] and unit["needs_reload"] for unit in (timer, context.units[SERVICE]))
    found = [steps.reload_systemd()] * (live and changes)
    if timer["enabled"] != "enabled":
        found.append(steps.enable(TIMER, offline=not live))
    if live and (changes or timer["active"] != "active"):
        old, new = ("running", "restarted") if timer["active"] == "active" else ("stopped", "running")
        command: Command = {"argv": ["systemctl", "restart", TIMER], "journal": TIMER}
        found.append(steps.run(f"start {TIMER}", Change(TIMER, "", old, new), command))
    return found
