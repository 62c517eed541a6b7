# SPDX-License-Identifier: GPL-3.0-or-later
"""The role's settings and plan."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias, TypedDict

from .._core import context as core  # pylint: disable=unused-import
from .._core import published, steps
from .settings import Own

if TYPE_CHECKING:
    from ...module_utils._ib_adapter.types import Activation, Orders, Probe
    from .._core.media import Staged

# A file for each port that has virtual functions.
PORTS = "/etc/ibstack/vfs.d/"
UNIT = "ibstack-vfs.service"
UNIT_FILE, PROGRAM = f"/etc/systemd/system/{UNIT}", "/usr/local/sbin/ibstack-vfs"


class Settings(published.Settings):
    ib_adapter: Own
    ofed: published.Stack
    opensm: published.Managers


class Share(TypedDict, total=False):
    """Whether the subnet managers are known to serve virtual ports, and why one is known not to."""

    served: bool
    objection: str | None


class Plan(steps.Plan, total=False):
    """`said` has the texts of the steps that each step of the module _ib_adapter carries out."""

    installs: bool
    stage: list[Staged]
    orders: Orders
    said: dict[str, list[str]]
    activation: Activation | None
    reboot_timeout: int


Context: TypeAlias = "core.Context[Settings, Probe, Share]"
