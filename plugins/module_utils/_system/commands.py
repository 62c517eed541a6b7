# SPDX-License-Identifier: GPL-3.0-or-later
"""Run a program, with no shell and in the C locale.

shutil and subprocess are imported on use: ibstack-check seldom needs them, and they take as long as Python's start.
"""

import os
from typing import Dict, Mapping, NamedTuple, Optional, Sequence

from .errors import Failure


class Result(NamedTuple):
    rc: int
    out: str
    err: str


TIMED_OUT = 124
NOT_FOUND = 127
SYSTEM_PATH = "/usr/local/sbin:/usr/sbin:/sbin:/usr/local/bin:/usr/bin:/bin"


def search_path() -> str:
    """PATH with the system directories added, which sudo and some login shells leave out."""
    return os.pathsep.join(filter(None, [os.environ.get("PATH"), SYSTEM_PATH]))


def environment(extra: Optional[Mapping[str, str]]) -> Dict[str, str]:
    return {**os.environ, "LC_ALL": "C", "LANG": "C", "PATH": search_path(), **(extra or {})}


def which(program: str) -> Optional[str]:
    import shutil

    return shutil.which(program, path=search_path())


def run(
    argv: Sequence[str],
    timeout: Optional[float] = 60,
    env: Optional[Mapping[str, str]] = None,
    cwd: Optional[str] = None,
    stdin: str = "",
) -> Result:
    """A timeout gives rc 124 and a missing program 127."""
    import subprocess

    try:
        done = subprocess.run(
            list(argv),
            input=stdin.encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            timeout=timeout,
            env=environment(env),
            cwd=cwd,
            check=False,
        )
    except subprocess.TimeoutExpired as late:
        return Result(TIMED_OUT, _text(late.stdout), f"{argv[0]}: no answer in {timeout} s")
    except OSError as error:
        return Result(NOT_FOUND, "", f"{argv[0]}: {error.strerror}")
    return Result(done.returncode, _text(done.stdout), _text(done.stderr))


def _text(data: Optional[bytes]) -> str:
    return (data or b"").decode("utf-8", "replace")


def must(argv: Sequence[str], timeout: float = 120, env: Optional[Mapping[str, str]] = None) -> str:
    """The program's output. Any exit code but 0 is a Failure."""
    result = run(argv, timeout, env)
    if result.rc:
        said = " ".join((result.err or result.out).split())[-600:]
        raise Failure(f"`{' '.join(argv)[:200]}` failed with status {result.rc}: {said}")
    return result.out


def tail(text: str, lines: int = 20) -> str:
    return "\n".join([line.rstrip() for line in text.splitlines() if line.strip()][-lines:])
