# SPDX-License-Identifier: GPL-3.0-or-later
"""The role's settings and its plan."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from .._core import context, published, steps  # pylint: disable=unused-import
from .._core.media import Staged

if TYPE_CHECKING:
    from ...module_utils._ofed.orders import Orders
    from ...module_utils._ofed.probe import Probe
    from ...module_utils._ofed.releases import Named


class Own(published.Stack):
    """`media` is what the name of `source` tells. `selection` names the packages, and `identity` the media too."""

    checksum: str | None
    repository: str | None
    version: str | None
    profile: str | None
    storage: list[str]
    kernel_modules: str
    installer_arguments: list[str]
    signing_key: str | None
    signing_certificate: str | None
    free_space: int
    verify_signatures: bool
    check_distribution: bool
    update_firmware: bool
    timeout: int
    identity: str
    selection: str
    source: str | None
    remote_src: bool
    gpg_keys: list[str]
    media: Named
    allow_switch: bool
    retry: bool


class Settings(published.WithNetwork):
    ofed: Own


class Plan(steps.Plan, total=False):
    change: str | None
    options: Orders
    stage: list[Staged]
    work: str
    cache: str
    reboot_now: bool
    reboot_timeout: int


Context: TypeAlias = "context.Context[Settings, Probe, None]"
