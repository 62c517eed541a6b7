# SPDX-License-Identifier: GPL-3.0-or-later
"""The role's settings, its share and its plan."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias, TypedDict

from .._core import context, published, steps
from .._subnet.partitions import Partition

if TYPE_CHECKING:
    from typing_extensions import NotRequired

    from ...module_utils._opensm.probe import Probe
    from ...module_utils._opensm.types import ManagerFile, Memory, Spec, State
    from ...module_utils._subnet.managers import Manager
    from ...module_utils._subnet.ports import Expected

# Variable, value, reason and remedy.
Refusal = tuple[str, str, str, str]


class Own(published.Managers, total=False):
    has_managers: bool
    has_ufm: bool
    timeout: int
    guids: list[str]
    listed: dict[str, str]  # The partitions that this host's own variables list, by key.
    member_of: list[str]  # The keys that this host must hold, as far as its own variables tell.
    # Only managers have the rest, or with no manager the first host has these two.
    partitions: list[Partition] | None
    partition_faults: list[str]
    priority: int | None
    allow_restart: bool
    exclusive: bool
    forget: list[str]
    root_guids: list[str]
    qos_policy: str | None
    digests: dict[str, str]


class Settings(published.WithNetwork):
    opensm: Own
    ib_health: NotRequired[published.Checks]


class Share(TypedDict, total=False):
    expected: Expected
    managers: list[str]
    ufm_hosts: list[str]
    # Only managers get the rest. These four are about the managers: those that the inventory lacks, those that the
    # run has not reached, what the fabric shows of those, and those whose ports nobody knows.
    elsewhere: list[str]
    unseen: list[str]
    heard: dict[str, Manager]
    nameless: list[str]
    known: list[str]
    priority: int
    speeds: list[str]
    idle: list[str]  # The managers that the run has reached, and on which none runs.
    rails: int  # The most ports that any host of the run must have up.
    partitions: str | None
    waiting: dict[str, bool]  # The members whose ports are not known, and whether this run has reached each.
    differences: list[tuple[str, str]]
    notices: list[str]
    refusals: list[Refusal]
    memory: Memory


class Wait(TypedDict):
    """The arguments of _ib_port_wait."""

    partitions: Expected
    advice: dict[str, str]


class Plan(steps.Plan, total=False):
    priority: int
    packages: list[str]
    configure: bool
    files: list[ManagerFile]
    links: dict[str, str | None]
    main: str
    memory: State
    service: str
    instances: list[Spec]
    stop: list[str]
    peers: list[str]
    retire: bool
    retiring: list[Spec]
    ufm_hosts: list[str]
    wait: Wait | None
    hopeless: bool
    timeout: int
    live: bool


Context: TypeAlias = "context.Context[Settings, Probe, Share]"
Cluster = context.Cluster[Settings]
