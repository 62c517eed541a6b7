# SPDX-License-Identifier: GPL-3.0-or-later
"""What a host remembers of rollouts, so that any controller can go on where another stopped."""

from typing import List

from .._system.state import Stored, state_path
from .._typing import TypedDict


class State(TypedDict):
    """Whether the host was a `canary` or Slurm's `controller` when it began, and the `names` of rollouts passed."""

    unfinished: bool
    canary: bool
    controller: bool
    names: List[str]


STATE = Stored(state_path("ib_rollout"), State, State(unfinished=False, canary=False, controller=False, names=[]))


def begun(before: State, canary: bool, controller: bool) -> State:
    return {**before, "unfinished": True, "canary": canary, "controller": controller}


def finished(before: State, name: str) -> State:
    names = before["names"] + ([name] if name and name not in before["names"] else [])
    return {**before, "unfinished": False, "canary": False, "controller": False, "names": names}
