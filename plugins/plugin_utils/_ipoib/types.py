# SPDX-License-Identifier: GPL-3.0-or-later
"""The role's settings and its plan."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from .._core import context, published, steps  # pylint: disable=unused-import

if TYPE_CHECKING:
    from ...module_utils._ipoib.probe import Probe
    from ...module_utils._ipoib.types import Orders


class Own(published.Network):
    backend: str
    allow_restart: bool
    timeout: int
    exclusive: bool
    listed: bool  # Whether ipoib_interfaces is set at all.
    near_miss: str | None  # A variable that was probably meant to list interfaces.


class Settings(published.Settings):
    ipoib: Own


class Plan(steps.Plan, total=False):
    backend: str
    change: Orders
    allow_restart: bool
    timeout: int


Context: TypeAlias = "context.Context[Settings, Probe, None]"
