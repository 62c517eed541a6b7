# SPDX-License-Identifier: GPL-3.0-or-later
"""The role's settings, and what it plans from."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias, TypedDict

from .._core import context, published  # pylint: disable=unused-import

if TYPE_CHECKING:
    from ...module_utils._lnet.probe import Probe


class Network(TypedDict):
    """`interfaces` is empty where the role is to choose."""

    name: str
    interfaces: list[str]


class Own(TypedDict):
    networks: list[Network]
    packages: list[str]
    options: dict[str, str]
    o2ib_options: dict[str, str]
    allow_restart: bool
    interfaces: list[str]
    services: list[str]
    mounts: list[str]
    timeout: int


class Settings(published.WithNetwork):
    lnet: Own


Context: TypeAlias = "context.Context[Settings, Probe, None]"
