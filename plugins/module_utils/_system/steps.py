# SPDX-License-Identifier: GPL-3.0-or-later
"""Carry out the part of a plan that is the same for every role: files, then commands."""

import os
from typing import Dict, List, Sequence

from .._typing import TypedDict
from .commands import run, tail
from .errors import Failure
from .files import Change, Diff, Wanted
from .transaction import back_up, change_files

MARK = "ibstack"
TIMEOUT = 1800


class Command(TypedDict, total=False):
    step: str  # What it does, to follow "Could not".
    argv: List[str]
    stdin: str
    env: Dict[str, str]
    creates: str  # With this path there, it is not run.
    journal: str  # The unit whose log explains a failure.


def write(role: str, files: Sequence[Wanted], check_mode: bool) -> List[Diff]:
    changes = [each for each in map(Change, files) if (each.old, each.old_mode) != (each.new, each.new_mode)]
    if not check_mode:
        back_up(role, changes, MARK)
        change_files(changes)
    return [each.diff() for each in changes]


def execute(command: Command) -> None:
    if os.path.exists(command.get("creates", "")):
        return
    done = run(command["argv"], TIMEOUT, command.get("env"), stdin=command.get("stdin", ""))
    if done.rc:
        said = done.err or done.out
        if "journal" in command:
            said = run(["journalctl", "--unit", command["journal"], "--lines=12", "--boot", "--output=cat"]).out or said
        raise Failure(f"Could not {command['step']}: `{' '.join(command['argv'])}` ended with {done.rc}. {tail(said)}")
