# SPDX-License-Identifier: GPL-3.0-or-later
"""The plan of a host whose managers, started by somebody else, are as the inventory wants them. They go on running."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._core.steps import Change, Step
from .._subnet.ports import Chosen
from . import files, guards
from .types import Context, Plan

if TYPE_CHECKING:
    from ...module_utils._opensm.installation import Process
    from ...module_utils._opensm.types import Due, Spec, State


def plan(context: Context, chosen: list[Chosen], processes: dict[str, Process]) -> Plan:
    """Only partitions.conf changes, which a manager reads again on SIGHUP."""
    probe, share, state = context.probe, context.share, context.probe["state"]
    path = files.partition_paths(probe, context.system)[0]
    changes = files.changed(
        probe, [files.entry(path, share["partitions"], "partitions")] if share["partitions"] else []
    )
    due = {each["process"] for each in state["pending"].values()} if state else set()
    stale = [port for port in chosen if changes or processes[port["id"]]["id"] in due]
    pending: dict[str, Due] = {
        files.unit(port["id"]): {"action": "reload", "process": processes[port["id"]]["id"]} for port in stale
    }
    reloads: list[Spec] = [
        {"unit": unit, "guid": port["id"], "device": port["device"], "action": "reload", "process": each["process"]}
        for port, (unit, each) in zip(stale, pending.items(), strict=True)
        if context.common["activate"]
    ]
    guids, directory = [port["id"] for port in chosen], files.directory(probe, context.system)
    memory: State = {**share["memory"], "ports": guids, "folder": directory, "pending": pending, "in_place": True}
    record = files.record(state, memory)
    reloaded = Change("subnet manager", "", "running", "reloaded")
    notices = guards.notices(context)
    if not state:
        notices.append(
            "opensm goes on running as it was started. With opensm_allow_restart: true it moves under the role's "
            "units, which start it again after a failure."
        )
    return {
        "steps": files.as_steps(probe, changes, {})
        + record
        + [Step(f"reload the manager on {one['guid']}", reloaded) for one in reloads],
        "notices": notices,
        "guids": guids,
        "priority": share["priority"],
        "configure": bool(changes or record),
        "files": changes,
        "links": {},
        "memory": memory,
        "service": probe["service"],
        "instances": reloads,
        "elsewhere": share["elsewhere"],
    }
