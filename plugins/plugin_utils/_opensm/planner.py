# SPDX-License-Identifier: GPL-3.0-or-later
"""Subnet managers on `ib_subnet_managers` and nowhere else, and the partitions that they hand out."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...module_utils._opensm.installation import SERVICES
from .._core.context import Request, Role
from . import adopt, member
from .fleet import shares as fleet
from .manager import ManagerPlan
from .settings import GROUP
from .settings import read as settings
from .types import Context, Plan, Settings

if TYPE_CHECKING:
    from ...module_utils._opensm.probe import Options

# Every key that the tasks read.
NOTHING: Plan = {
    "steps": [],
    "notices": [],
    "guids": [],
    "packages": [],
    "configure": False,
    "instances": [],
    "stop": [],
    "retire": False,
    "retiring": [],
    "elsewhere": [],
    "rekeys": False,
}


def request(settings: Settings) -> Request[Options]:
    manager = settings["opensm"]["manager"]
    return Request(
        units=SERVICES if manager else (),
        probe={"manager": manager, "ask": manager and settings["ib_common"]["activate"]},
    )


def plan(context: Context) -> Plan:
    own = context.settings["opensm"]
    found: Plan = {**NOTHING, **(ManagerPlan(context).make() if own["manager"] else member.plan(context))}
    waits, wait = member.expectation(context)
    return {
        **found,
        "steps": found["steps"] + waits,
        "wait": wait,
        # With no manager in the inventory, no step of a real run would help, so --check fails as that run would.
        "hopeless": not (own["has_managers"] or context.is_due("ufm_partitions")),
        "timeout": own["timeout"],
        "live": context.common["activate"],
    }


# A manager with no work may get some from a new host, whose ports were not there in the preflight.
ROLE = Role(
    "managers", settings, request, plan, fleet, watches=True, reads=("ufm",), joined_by=(GROUP, "ib_ufm"),
    group=GROUP, checks_others=True, survey=adopt.survey, describe=adopt.describe,
)  # fmt: skip
