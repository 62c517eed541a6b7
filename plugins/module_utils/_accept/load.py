# SPDX-License-Identifier: GPL-3.0-or-later
"""One host's part of a round.

Ansible reaches only `forks` hosts at a time. So that all load the fabric at once, each gets a runner, which waits for
the agreed time. A runner stops when the controller has not been seen for its `lease`. Every program is killed when
its time is up, even if its runner is gone.
"""

import contextlib
import fcntl
import json
import math
import os
import select
import signal
import subprocess
import tempfile
import time
from typing import IO, Dict, List, NamedTuple, Optional

from .._fabric.traffic import launch, listens
from .._system.errors import Failure, explain
from .._system.host import Host
from .._typing import TypedDict
from . import perftest
from .perftest import BANDWIDTH, LATENCY, Job, Reading

# The runner holds a lock on this file, which has its process id and in the end its readings.
# To touch it renews the lease.
FILE = "/run/ibstack-accept.json"
# Seconds from the start of a round to each test. Latency comes first, on a quiet fabric.
TIMETABLE = {LATENCY: 0, BANDWIDTH: 7}
LONGEST_EXIT = 60
_READY, _LATE = b"r", b"l"
_ENDINGS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


class Orders(TypedDict):
    """`start` is by this host's clock. A program may take `timeout` seconds more than its test."""

    start: float
    duration: int
    timeout: float
    lease: float
    user: str
    jobs: List[Job]


class Record(TypedDict, total=False):
    pid: int
    readings: List[Reading]
    failure: str


class _Running(NamedTuple):
    job: Job
    process: "subprocess.Popen[bytes]"
    logs: List[IO[bytes]]
    lifetime: float


def start(host: Host, orders: Orders) -> Optional[int]:
    """The runner's process id, or None if its servers do not listen in time for this round."""
    with open(host.path(FILE), "a") as file:
        if not _lock(file):
            raise Failure("another run of accept.yml loads this host")
        os.ftruncate(file.fileno(), 0)
        ours, theirs = os.pipe()
        pid = os.fork()
        if pid == 0:
            try:
                _runner(host, orders, file, theirs)
            finally:
                os._exit(0)
        os.close(theirs)
        with open(ours, "rb") as pipe:
            late = pipe.read(1) == _LATE
    if late:
        finish(host, pid, cancel=True)
    return None if late else pid


def watch(host: Host, pid: int, until: float) -> None:
    """Renew the runner's lease, and stay with it until that time."""
    with open(host.path(FILE)) as file:
        if _wait(file, pid, until, False) and _read(file).get("pid") == pid:
            os.unlink(file.name)


def finish(host: Host, pid: int, cancel: bool = False) -> List[Reading]:
    with open(host.path(FILE)) as file:
        _wait(file, pid, math.inf, cancel)
        record = _read(file)
        if record.get("pid") != pid:
            raise Failure("another run of accept.yml took this host over")
        os.unlink(file.name)
    if "readings" not in record and not cancel:
        raise Failure(record.get("failure") or "the load was stopped")
    return record.get("readings", [])


def _wait(file: IO[str], pid: int, until: float, cancel: bool) -> bool:
    """Whether the runner was stopped, as it is at once if the controller goes away."""
    signals: List[int] = []
    for number in _ENDINGS:
        signal.signal(number, lambda got, frame: signals.append(got))
    # With no events asked for, only a pipe without a reader or a terminal that hung up is reported.
    controller = select.poll()
    controller.register(1, 0)
    while not _lock(file) and _read(file).get("pid", pid) == pid:
        os.utime(file.fileno())
        cancel = cancel or bool(controller.poll(0) or signals)
        if cancel:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
        elif time.time() >= until:
            break
        time.sleep(0.1)
    return cancel


def _lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _write(file: IO[str], record: Record) -> None:
    """In place, since the lock is on this very file. A reader in between finds it empty."""
    os.ftruncate(file.fileno(), 0)
    os.write(file.fileno(), json.dumps(record).encode() + b"\n")


def _read(file: IO[str]) -> Record:
    file.seek(0)
    line = file.readline()
    return json.loads(line) if line.endswith("\n") else {}


def _runner(host: Host, orders: Orders, file: IO[str], pipe: int) -> None:
    os.setsid()
    _write(file, {"pid": os.getpid()})
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nothing, stream)
    try:
        _write(file, {"pid": os.getpid(), "readings": _Round(host, orders, file).run(pipe)})
    except Exception as error:
        _write(file, {"pid": os.getpid(), "failure": explain(error)})


class _Round:
    def __init__(self, host: Host, orders: Orders, file: IO[str]) -> None:
        self._host, self._orders, self._file = host, orders, file
        self._touched, self._seen = 0.0, time.monotonic()
        self._running: List[_Running] = []
        self._signals: List[int] = []
        # A clock that is set meanwhile must not stretch the round.
        begins = time.monotonic() + orders["start"] - time.time()
        seconds = {LATENCY: perftest.LATENCY_SECONDS, BANDWIDTH: orders["duration"]}
        self._begins = {test: begins + after for test, after in TIMETABLE.items()}
        self._ends: Dict[str, float] = {test: self._begins[test] + seconds[test] for test in TIMETABLE}

    def run(self, pipe: int) -> List[Reading]:
        """The pipe is told when the servers listen."""
        for number in _ENDINGS:
            signal.signal(number, lambda got, frame: self._signals.append(got))
        jobs = self._orders["jobs"]
        try:
            self._launch([job for job in jobs if not job["address"]])
            while any(self._is_starting(each) for each in self._running) and self._in_time():
                self._pause()
            os.write(pipe, _READY if self._in_time() else _LATE)
            for test in (LATENCY, BANDWIDTH):
                while time.monotonic() < self._begins[test]:
                    self._pause()
                self._launch([job for job in jobs if job["address"] and job["test"] == test])
            while any(self._at_work(each) for each in self._running):
                self._pause()
        finally:
            for each in self._running:
                if each.process.poll() is None:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(each.process.pid, signal.SIGKILL)
                    each.process.wait()
            self._wait_until_gone()
        return [self._reading(each) for each in self._running]

    def _wait_until_gone(self) -> None:
        """A killed program keeps its adapter until the driver lets go, and would count as a job in the next round."""
        deadline = time.monotonic() + LONGEST_EXIT
        for each in self._running:
            with contextlib.suppress(ProcessLookupError):
                while time.monotonic() < deadline:
                    os.killpg(each.process.pid, 0)
                    time.sleep(0.1)

    def _in_time(self) -> bool:
        return time.monotonic() < self._begins[LATENCY]

    def _is_starting(self, each: _Running) -> bool:
        return each.process.poll() is None and not listens(self._host, each.job["tcp_port"])

    def _pause(self) -> None:
        time.sleep(0.1)
        if self._signals:
            raise Failure("the load was stopped")
        touched = os.fstat(self._file.fileno()).st_mtime
        if touched != self._touched:
            self._touched, self._seen = touched, time.monotonic()
        if time.monotonic() - self._seen > self._orders["lease"]:
            raise Failure(f"the load stopped, since Ansible did not come back for {self._orders['lease']:.0f} s")

    def _launch(self, jobs: List[Job]) -> None:
        for job in jobs:
            lifetime = max(self._ends[job["test"]] - time.monotonic(), 1) + self._orders["timeout"]
            argv = perftest.command(self._host, job, self._orders["user"], self._orders["duration"], lifetime)
            logs: List[IO[bytes]] = [tempfile.TemporaryFile() for _stream in ("output", "errors")]  # noqa: SIM115
            self._running.append(_Running(job, launch(argv, *logs), logs, lifetime))

    def _at_work(self, each: _Running) -> bool:
        """A server that still listens when the round is over waits for a client that never came."""
        if each.process.poll() is not None:
            return False
        over = time.monotonic() > self._ends[BANDWIDTH]
        return not (over and not each.job["address"] and listens(self._host, each.job["tcp_port"]))

    def _reading(self, each: _Running) -> Reading:
        for log in each.logs:
            log.seek(0)
        output, errors = (log.read().decode("utf-8", "replace") for log in each.logs)
        return perftest.read(each.job, each.process.wait(), output, errors, self._orders["duration"], each.lifetime)
