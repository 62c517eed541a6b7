# SPDX-License-Identifier: GPL-3.0-or-later
"""Run long programs with their output in a log file, so that a lost connection cannot break their pipe."""

import os
import shlex
import signal
import subprocess
import tempfile
from typing import Dict, Mapping, NamedTuple, Optional, Sequence

from .commands import NOT_FOUND, TIMED_OUT, environment, tail
from .errors import Failure


class Done(NamedTuple):
    rc: int
    out: str


TIMEOUT = 2 * 3600
COMMON_CAUSES = {TIMED_OUT: "it did not end in time", NOT_FOUND: "the program is missing"}


class Shell:
    def __init__(self, log: str, timeout: float = TIMEOUT) -> None:
        self.log = log
        self.timeout = timeout

    def note(self, text: str) -> None:
        os.makedirs(os.path.dirname(self.log), exist_ok=True)
        with open(self.log, "ab") as stream:
            stream.write(text.encode("utf-8", "replace") + b"\n")

    def run(
        self, argv: Sequence[str], env: Optional[Mapping[str, str]] = None, cwd: Optional[str] = None, answer: str = ""
    ) -> Done:
        """`answer` is what the program reads if it asks a question."""
        self.note("$ " + " ".join(shlex.quote(word) for word in argv))
        with open(self.log, "a+b") as stream, tempfile.TemporaryFile(buffering=0) as stdin:
            stdin.write(answer.encode())
            stdin.seek(0)
            start = stream.tell()
            try:
                child = subprocess.Popen(
                    list(argv),
                    stdin=stdin,
                    stdout=stream,
                    stderr=stream,
                    env=environment(env),
                    cwd=cwd or "/",
                    start_new_session=True,
                )
            except OSError as error:
                return Done(NOT_FOUND, f"{argv[0]}: {error.strerror}")
            try:
                rc = child.wait(self.timeout)
            except subprocess.TimeoutExpired:
                os.killpg(child.pid, signal.SIGKILL)
                child.wait()
                rc = TIMED_OUT
            stream.seek(start)
            return Done(rc, stream.read().decode("utf-8", "replace"))

    def check(
        self,
        argv: Sequence[str],
        causes: Optional[Dict[int, str]] = None,
        env: Optional[Mapping[str, str]] = None,
        cwd: Optional[str] = None,
    ) -> str:
        """The program's output. Any exit code but 0 is a Failure with its cause and the end of the log."""
        done = self.run(argv, env, cwd)
        if done.rc != 0:
            raise self.failure(argv[0], done, causes)
        return done.out

    def failure(self, program: str, done: Done, causes: Optional[Dict[int, str]] = None) -> Failure:
        cause = (causes or {}).get(done.rc) or COMMON_CAUSES.get(done.rc)
        how = f"was killed by signal {-done.rc}" if done.rc < 0 else f"exited with {done.rc}"
        return Failure(
            f"{os.path.basename(program)} {how}{': ' + cause if cause else ''}. The end of {self.log}:\n"
            f"{tail(done.out)}"
        )
