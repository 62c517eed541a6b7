# SPDX-License-Identifier: GPL-3.0-or-later
"""What one run knows about its hosts, as files in Ansible's private directory for that run.

Variables would do, but Ansible copies a host's variables for every task, and a loop over `hostvars` costs far more
than a loop over files. The directory goes when the run ends, so no later run trusts it and it needs no format.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
import pickle
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Literal, TypedDict, TypeVar

if TYPE_CHECKING:
    from ...module_utils._facts.observation import Observation, Wish
    from .steps import Change, Plan
    from .variables import Reading

T = TypeVar("T")
RUN = ""
Trouble = Literal["unreachable", "unreadable", "refused"]


class Key(str, Generic[T]):
    """A kind of entry, and its type."""


class Dropout(TypedDict):
    kind: Trouble
    message: str


class Look(TypedDict):
    taken: float
    wish: Wish


SETTINGS: Key[Reading] = Key("settings")
# Those of a host that is not in the run, or not yet.
INFERRED: Key[Reading] = Key("inferred")
OBSERVATION: Key[Observation] = Key("observation")
LOOK: Key[Look] = Key("look")
FAILURE: Key[Dropout] = Key("failure")
# These three are by role. DONE has what the host has been seen to take up.
SHARES: Key[dict[str, object]] = Key("shares")
PLANS: Key[dict[str, Plan]] = Key("plans")
DONE: Key[dict[str, list[Change]]] = Key("done")
# When any host was last changed, was last observed, and last had other settings.
CHANGED: Key[float] = Key("changed")
OBSERVED: Key[float] = Key("observed")
RESET: Key[float] = Key("reset")


class Store:
    """The host `RUN` holds what belongs to no host. Only the controller's own user can write here."""

    def __init__(self, directory: str | Path) -> None:
        self.directory = Path(directory)
        self.directory.mkdir(mode=0o700, exist_ok=True)

    @classmethod
    def of_this_run(cls) -> Store:
        from ansible import constants

        return cls(Path(constants.DEFAULT_LOCAL_TMP, "ibstack"))

    def _path(self, key: str, host: str) -> str:
        return f"{self.directory}/{key}-{hashlib.sha256(host.encode()).hexdigest()[:32]}"

    def find(self, key: Key[T], host: str = RUN) -> T | None:
        try:
            return self.load(key, host)
        except FileNotFoundError:
            return None

    def load(self, key: Key[T], host: str = RUN) -> T:
        with open(self._path(key, host), "rb") as stream:
            return pickle.load(stream)

    def save(self, key: Key[T], host: str, value: T) -> None:
        path = self._path(key, host)
        temporary = Path(f"{path}.{os.getpid()}")
        temporary.write_bytes(pickle.dumps(value))
        temporary.replace(path)

    def drop(self, key: Key[T], host: str = RUN) -> None:
        Path(self._path(key, host)).unlink(missing_ok=True)

    def fail(self, host: str, kind: Trouble, message: str) -> None:
        self.save(FAILURE, host, Dropout(kind=kind, message=message))

    def stamp(self, event: Key[float]) -> None:
        self.save(event, RUN, time.monotonic())

    def since(self, event: Key[float], moment: float) -> bool:
        """Whether the event was stamped after a reading of `time.monotonic`."""
        return (self.find(event) or 0) >= moment

    @contextmanager
    def alone(self) -> Iterator[None]:
        """For work that the first of Ansible's workers does for all."""
        with open(self._path("lock", RUN), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
