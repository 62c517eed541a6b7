# SPDX-License-Identifier: GPL-3.0-or-later
"""The roles that have a planner, their order and their defaults.

All is loaded on import. Ansible imports an action before it forks, so no worker pays for it again.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from ...module_utils._registry import ROLES
from .context import Role

COLLECTION = Path(__file__).resolve().parents[3]
GROUPS = ("ib_nodes", "ib_subnet_managers", "ib_ufm", "ib_xeon_phi", "ib_gpu")


def _defaults() -> dict[str, Any]:
    found: dict[str, Any] = {}
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    for file in sorted(COLLECTION.glob("roles/*/defaults/main.yml")):
        found.update(yaml.load(file.read_text(encoding="utf-8"), loader) or {})
    return found


DEFAULTS = _defaults()


@functools.cache
def planners() -> dict[str, Role[Any, Any, Any, Any, Any]]:
    """In the order of the registry. A call, since the planners import this package."""
    return {role: importlib.import_module(f".._{role}.planner", __package__).ROLE for role in ROLES}


def site() -> list[str]:
    return [name for name, role in planners().items() if role.play]


def changing(names: Iterable[str]) -> list[str]:
    """Without those that only look."""
    return [role for role in names if planners()[role].play != "health"]


def in_order(names: Iterable[str]) -> list[str]:
    wanted = set(names)
    return [role for role in planners() if role in wanted]


def with_inputs(names: Iterable[str]) -> set[str]:
    """These roles and those whose settings they read."""
    return {"ib_common"}.union(*({role, *planners()[role].reads} for role in names))


def refusals_for(names: Iterable[str], by_role: Mapping[str, list[str]]) -> list[str]:
    """Those refusals of a host's settings that stop these roles."""
    counted = with_inputs(names)
    return [line for role, lines in by_role.items() if role in counted for line in lines]


def selected_by_tags(
    run_tags: Iterable[str], skip_tags: Iterable[str], offered: Iterable[str] | None = None
) -> list[str]:
    """The roles of site.yml that --tags and --skip-tags leave. A role's tag is its name."""
    run, skip = set(run_tags), set(skip_tags)
    return [
        role
        for role in (site() if offered is None else offered)
        if run & {"all", "tagged", role} and not skip & {"all", "tagged", role}
    ]
