# SPDX-License-Identifier: GPL-3.0-or-later
"""Read the host in a child process. A read of a dead adapter can outlast SIGKILL, and a thread would hold the exit."""

import contextlib
import fcntl
import marshal
import mmap
import os
import select
import time
from typing import Any, Callable, Optional, TypeVar

from .._system.errors import Failure, explain
from . import memory

T = TypeVar("T")
SIGKILL = 9
NOTE_SIZE = 512
# A read is stuck if it lasts from this share of the time to the end. A run that is merely slow moves on.
STUCK_FROM = 0.8


class Late(Failure):
    def __init__(self, place: str, seconds: float, stuck: bool) -> None:
        super().__init__(f"no answer from {place or 'the host'} in {seconds:g} s")
        self.place, self.stuck = place, stuck


class Turn:
    """Runs that share `name` take turns, so a dead adapter collects one stuck process and not one a minute.

    They share the note of what is being read, too: a run that waits in vain can tell what holds it up.
    """

    def __init__(self, name: Optional[str]) -> None:
        self._descriptor = -1
        with contextlib.suppress(OSError):
            if name:
                descriptor = os.open(memory.path(name), os.O_RDWR | os.O_CREAT, 0o600)
                os.posix_fallocate(descriptor, 0, NOTE_SIZE)
                self._descriptor = descriptor
        self._note = mmap.mmap(self._descriptor, NOTE_SIZE)

    def take(self) -> None:
        if self._descriptor >= 0:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)
        self.note("")

    def note(self, place: str) -> None:
        text = place.encode("utf-8", "replace")[:NOTE_SIZE]
        self._note[:] = text.ljust(NOTE_SIZE, b"\0")

    def place(self) -> str:
        return self._note[:].partition(b"\0")[0].decode("utf-8", "replace")

    def leave(self) -> str:
        """Gives the last note. The lock stays with whichever process has not left."""
        place = self.place()
        self._note.close()
        if self._descriptor >= 0:
            os.close(self._descriptor)
        return place


def within(seconds: float, turn: Turn, work: Callable[[], T]) -> T:
    """What `work` gives, which must be plain data."""
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        try:
            _serve(writing, turn, work)
        finally:
            os._exit(0)
    os.close(writing)
    answer, end = None, time.monotonic() + seconds
    try:
        select.select([reading], [], [], seconds * STUCK_FROM)
        earlier = turn.place()
        answer = _receive(reading, end)
    finally:
        os.close(reading)
        place = turn.leave()
        if answer is None:
            os.kill(child, SIGKILL)
    if answer is None:
        raise Late(place, seconds, place == earlier)
    with contextlib.suppress(ChildProcessError):
        os.waitpid(child, 0)
    if not answer:
        raise Failure(f"the process that read {place or 'the host'} was killed. Look in dmesg.")
    problem, result = marshal.loads(answer)
    if problem:
        raise Failure(problem)
    return result


def _serve(writing: int, turn: Turn, work: Callable[[], Any]) -> None:
    # A caller that reads our output waits for every process that has it open.
    nothing = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(nothing, standard)
    try:
        turn.take()
        answer = marshal.dumps((None, work()))
    except Exception as error:
        answer = marshal.dumps((explain(error), None))
    with open(writing, "wb") as stream:
        stream.write(answer)


def _receive(reading: int, deadline: float) -> Optional[bytes]:
    received = b""
    while select.select([reading], [], [], max(0.0, deadline - time.monotonic()))[0]:
        part = os.read(reading, 1 << 16)
        if not part:
            return received
        received += part
    return None
