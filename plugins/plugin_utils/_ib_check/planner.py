# SPDX-License-Identifier: GPL-3.0-or-later
"""ibstack-check on a host. Every run imports this file; the rest waits for a host that has or wants the command."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, TypedDict

from .._core import values
from .._core.context import Request, Role
from .._core.inputs import Inputs
from .._core.steps import Plan

if TYPE_CHECKING:
    from .installation import Context, Settings

COMMAND = "/usr/local/sbin/ibstack-check"
FOR_SLURM = f"{COMMAND}-slurm"
TIMER, SERVICE = "ibstack-check.timer", "ibstack-check.service"
UNITS = "/etc/systemd/system/"
FILES = (COMMAND, FOR_SLURM, UNITS + TIMER, UNITS + SERVICE)


class Own(TypedDict, total=False):
    """`enabled` is None where the inventory does not say. Only an enabled host has the other keys."""

    enabled: bool | None
    textfile_dir: str | None
    interval: int
    timeout: int
    ask_manager: bool
    slurm_path: str | None


def settings(inputs: Inputs) -> Own:
    enabled = inputs.get("ib_check_enabled", values.boolean)
    if not enabled:
        return {"enabled": enabled}
    return {
        "enabled": True,
        "textfile_dir": inputs.get("ib_check_textfile_dir", _directory),
        "interval": inputs.get("ib_check_interval", values.integer(5, 86400)),
        "timeout": inputs.get("ib_check_timeout", values.integer(1, 30)),
        "ask_manager": inputs.get("ib_check_ask_manager", values.boolean),
        "slurm_path": inputs.get("ib_check_slurm_path", values.path),
    }


def _directory(value: Any) -> str:
    path = values.path(value).rstrip("/")
    if not re.fullmatch(r"[\w/.@+:-]+", path, re.ASCII) or path.endswith(".prom"):
        raise values.Invalid("it is not a plain directory", "Name the directory alone, in letters, digits and /_.@+:-")
    return path


def request(settings: Settings) -> Request[bool]:
    own = settings["ib_check"]
    if own["enabled"] is None:
        return Request()
    return Request(files=FILES, units=[TIMER, SERVICE] if own.get("textfile_dir") else (), probe=True)


def plan(context: Context) -> Plan:
    enabled = context.settings["ib_check"]["enabled"]
    if enabled is None or not (enabled or context.probe["libraries"] or any(path in context.files for path in FILES)):
        return {}
    from . import installation

    return installation.plan(context)


ROLE = Role(
    "network", settings, request, plan, reads=("ib_health", "ipoib", "opensm"), used=lambda own: bool(own["enabled"])
)
