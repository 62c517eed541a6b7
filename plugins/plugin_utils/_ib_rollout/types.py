# SPDX-License-Identifier: GPL-3.0-or-later
"""The role's settings, its plan, and the books of a rollout."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeAlias, TypedDict

from .._core import context, published, steps  # pylint: disable=unused-import

if TYPE_CHECKING:
    from ...module_utils._ib_rollout.probe import Probe


class Size(TypedDict, total=False):
    percent: float
    hosts: int


class Policy(TypedDict):
    canary: bool
    scheduler: str
    hooks: dict[str, str]
    max_batch: Size
    max_failures: int


class Own(Policy):
    kernel: str | None
    packages: list[str]
    scheduler_timeout: int
    slurm_node: str | None
    shared_name: str | None
    slurm_path: str | None
    job_timeout: int
    name: str | None


class Settings(published.Settings):
    ib_rollout: Own


class Slurm(TypedDict):
    names: list[str]
    path: str
    timeout: int
    round: int
    retries: int


class Plan(steps.Plan, Policy):
    """`due` has the reasons for a reboot, and `no_reboot` what stands in its way."""

    packages: list[str]
    running: str
    kernel: str
    due: list[str]
    no_reboot: str
    name: str
    slurm: Slurm | None
    unfinished: bool
    controller: bool


class Witness(TypedDict):
    """A host through which Slurm can be reached."""

    host: str
    path: str


class Entry(TypedDict):
    steps: list[str]
    rank: int
    controller: bool
    obstacle: tuple[str, str] | None
    canary: bool
    unfinished: bool
    aside: bool
    node: str
    needs_consent: bool
    witness: Witness | None
    scheduler: str
    max_batch: Size
    max_failures: int


class Schedule(TypedDict):
    batches: list[list[str]]
    canaries: list[str]
    servers: list[str]
    limit: int
    failures: list[str]
    unreachable: list[str]
    current: list[str]
    need_consent: list[str]
    witnesses: list[Witness]
    stopped: str
    check_mode: bool


class Outcome(TypedDict):
    kind: Literal["done", "held", "failed"]
    reason: str


Context: TypeAlias = "context.Context[Settings, Probe, None]"
