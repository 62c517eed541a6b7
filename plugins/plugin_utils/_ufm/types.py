# SPDX-License-Identifier: GPL-3.0-or-later
"""The role's settings, its share and its plan."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias, TypedDict

from .._core import context, published, steps  # pylint: disable=unused-import
from .._core.media import Staged

if TYPE_CHECKING:
    from ...module_utils._ufm.probe import Probe

# Section, key and value.
Config = list[tuple[str | None, str, str]]


class License(TypedDict):
    path: str
    name: str
    sha256: str


class Own(TypedDict, total=False):
    """Empty for a host that is not in the group. `peers` has the other host of an HA pair."""

    fabric_interface: str | None
    management_interface: str | None
    config: Config
    source: str | None
    checksum: str | None
    remote_src: bool
    licenses: list[License]
    packages: list[str] | None
    disk_gb: float
    disable_selinux: bool
    open_firewall: bool
    start: bool
    allow_restart: bool
    ignore: list[str]
    timeout: int
    ha_device: str | None
    peers: list[str]


class Settings(published.WithNetwork):
    ufm: Own


class Share(TypedDict, total=False):
    """Of the other host of a pair: its ports, whether it is out of this run, and subject, ours, theirs."""

    guids: list[str]
    unseen: list[str]
    differences: list[tuple[str, str, str]]


class Plan(steps.Plan, total=False):
    may_reboot: bool
    selinux: bool
    install: bool
    media: Staged
    licenses: list[License]
    license_directory: str
    actions: list[str]
    config: Config
    running: bool
    fabric_interface: str
    guid: str | None
    timeout: int
    location: str


Context: TypeAlias = "context.Context[Settings, Probe, Share]"
