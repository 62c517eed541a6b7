# SPDX-License-Identifier: GPL-3.0-or-later
"""A program of the role's, and the unit that runs it at boot."""

from __future__ import annotations

import os

from .._core import steps
from .._core.render import render
from .._core.roles import COLLECTION
from .._core.steps import Step
from .planner import Service
from .types import Context


def plan(context: Context, service: Service, purpose: str, arguments: list[str]) -> list[Step]:
    """With no arguments, both go."""
    wanted: dict[str, str | None] = dict.fromkeys(reversed(service))
    if arguments:
        source = COLLECTION / "roles/gpudirect/files" / os.path.basename(service.program)
        unit = render("gpudirect", "boot.service.j2", purpose=purpose, program=service.program, arguments=arguments)
        wanted = {service.program: source.read_text(encoding="utf-8"), service.unit: unit}
    found = context.edits(wanted, programs=[service.program])
    running = context.common["activate"] and context.system["systemd"]
    found += [steps.reload_systemd()] if found and running else []
    if arguments and service.link not in context.files:
        found.append(steps.enable(os.path.basename(service.unit), offline=not running))
    return found
