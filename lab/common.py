# SPDX-License-Identifier: GPL-3.0-or-later
"""What every part of the lab shares: the cache, progress lines, and running programs."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parent
_STARTED = time.monotonic()


class LabError(Exception):
    """The lab cannot do what was asked; the message says why."""


def cache() -> Path:
    """The directory of images and snapshots. It is safe to delete while no lab runs."""
    path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ibstack" / "lab"
    path.mkdir(parents=True, exist_ok=True)
    return path


def say(message: str) -> None:
    print(f"[lab {time.monotonic() - _STARTED:4.0f}s] {message}", file=sys.stderr, flush=True)


def digest(*inputs: object) -> str:
    """A short key for a cache entry. A path stands for its content, a directory's for all its files."""
    total = hashlib.sha256()
    for item in inputs:
        if not isinstance(item, Path):
            total.update(repr(item).encode())
            continue
        for file in sorted(item.rglob("*")) if item.is_dir() else [item]:
            if file.is_file():
                total.update(str(file.relative_to(item)).encode() + b"\0" + file.read_bytes())
    return total.hexdigest()[:12]


def run(*command: str | Path, cwd: Path | None = None) -> str:
    """Run a program on this machine and return its output."""
    words = [str(word) for word in command]
    environment = {**os.environ, "LC_ALL": "C", "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
    try:
        done = subprocess.run(words, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    except FileNotFoundError:
        raise LabError(f"{words[0]} is missing. Install the packages in tools/apt/lab.txt.") from None
    if done.returncode:
        raise LabError(f"{shlex.join(words)} exited with {done.returncode}:\n{(done.stdout + done.stderr)[-4000:]}")
    return done.stdout


def wait_for(condition: Callable[[], object], what: str, timeout: float, pause: float = 0.5) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(f"Gave up after {timeout:.0f} s of waiting for {what}.")
        time.sleep(pause)


@contextlib.contextmanager
def building() -> Iterator[None]:
    """Keep two processes from building the same cache entry."""
    with (cache() / "build.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say("waiting for another process that is building the image")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield
