# SPDX-License-Identifier: GPL-3.0-or-later
"""A change that either ends well or is rolled back."""

import contextlib
import os
import tempfile
import time
from typing import Callable, Iterable, Iterator, List, Optional, Sequence

from .._typing import TypedDict
from .errors import Failure, explain
from .files import Change, Wanted, remove, write_atomic
from .state import Stored, state_path


class Backup(TypedDict):
    files: List[str]


@contextlib.contextmanager
def transaction(roll_back: Callable[[], str], by_hand: str = "Fix that, and run again.") -> Iterator[None]:
    """Whatever goes wrong in the block, the user is told of the cause and of what `roll_back` says that it did."""
    try:
        yield
    except Exception as error:
        try:
            outcome = roll_back()
        except Exception as second:
            outcome = f"What was there before could NOT be restored: {explain(second)}\n{by_hand}"
        raise Failure(f"{explain(error)}\n{outcome}".strip()) from error


def attempt(steps: Iterable[Callable[[], object]]) -> List[str]:
    """The steps of a rollback go on after a fault. Returns the faults."""
    faults = []
    for step in steps:
        try:
            step()
        except Exception as error:
            faults.append(explain(error))
    return faults


def change_files(changes: Sequence[Change]) -> None:
    """All of them, or none."""

    def roll_back() -> str:
        faults = attempt(change.undo for change in reversed(changes))
        if faults:
            raise Failure(" ".join(faults))
        return "The files are as they were."

    with transaction(roll_back):
        for change in changes:
            change.make()


def back_up(role: str, changes: Sequence[Change], mark: Optional[str] = None) -> Optional[str]:
    """Copy the files that lack the role's `mark` to a new directory, which no other tool reads. Returns it.

    A file with the mark may be the user's copy of one of ours, so one that is to go is copied too.
    """
    ours = [each for each in changes if mark and each.new is not None and mark.encode() in (each.old or b"")[:200]]
    foreign = [each for each in changes if each.old is not None and each not in ours]
    if not foreign:
        return None
    top = state_path(role, "backups")
    os.makedirs(top, exist_ok=True)
    directory = tempfile.mkdtemp(prefix=time.strftime("%Y%m%dT%H%M%SZ-", time.gmtime()), dir=top)
    for each in foreign:
        write_atomic(directory + each.path, each.old or b"", each.old_mode)
    Stored(directory + "/backup.json", Backup).write({"files": [each.path for each in foreign]})
    return directory


class Originals(TypedDict):
    files: List[Wanted]


class Journal:
    """The files as they were, stored before they change, for a rollback by another process or a later run."""

    def __init__(self, path: str) -> None:
        self._stored = Stored(path, Originals, Originals(files=[]))

    def record(self, changes: Sequence[Change], resumed: bool) -> None:
        """A change that is `resumed` keeps the originals of its first attempt."""
        kept = {file["path"]: file for file in self._stored.read()["files"]} if resumed else {}
        for each in changes:
            content = None if each.old is None else each.old.decode("utf-8", "surrogateescape")
            kept.setdefault(each.path, {"path": each.path, "content": content, "mode": f"{each.old_mode:04o}"})
        self._stored.write({"files": list(kept.values())})

    def roll_back(self) -> bool:
        """False if there is nothing to put back."""
        originals = self._stored.find()
        change_files([Change(file) for file in originals["files"]] if originals else [])
        return bool(originals)

    def close(self) -> None:
        remove(self._stored.path)
