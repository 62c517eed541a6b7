# SPDX-License-Identifier: GPL-3.0-or-later
"""What the parts of the planner pass to each other."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias, TypedDict

from .._core import context as core  # pylint: disable=unused-import
from .._core import published, steps

if TYPE_CHECKING:
    from ...module_utils._gpudirect.probe import Probe


class Own(TypedDict):
    method: str
    disable_acs: bool
    libraries: list[str]
    rails: list[str]
    pkey: int | None  # Without its membership bit.


class Settings(published.Settings):
    gpudirect: Own | None


Plan: TypeAlias = steps.Plan
Context: TypeAlias = "core.Context[Settings, Probe, None]"
