# SPDX-License-Identifier: GPL-3.0-or-later
"""The role's settings and its plan."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias, TypedDict

from .._core import context, published, steps

if TYPE_CHECKING:
    from ...module_utils._ipoib.probe import Probe
    from ...module_utils._ipoib.types import Orders


class Own(published.Network):
    backend: str
    allow_restart: bool
    timeout: int


class Settings(published.Settings):
    ipoib: Own


class Claim(TypedDict, total=False):
    """Somebody else's definition, and the `owner` among our interfaces that it collides with."""

    owner: str | None
    backend: str
    file: str
    name: str | None
    guid: str | None
    mode: str | None
    mtu: int | None
    companions: list[str]
    # Only in netplan: the section and the key, and whether it names a port.
    place: tuple[str, str]
    renames: bool


class Plan(steps.Plan, total=False):
    backend: str
    change: Orders
    allow_restart: bool
    timeout: int


Context: TypeAlias = "context.Context[Settings, Probe, None]"
