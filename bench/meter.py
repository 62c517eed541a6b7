"""Time one run of ansible-playbook, and watch the memory of all its processes."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support.containers import REPOSITORY, environment


@dataclass(frozen=True)
class Reading:
    """`cpu` is the controller's: Ansible, its workers and their ssh clients."""

    wall: float
    cpu: float
    peak_mib: float
    changed: int
    tasks: int


def _tree_kib(pid: int) -> int:
    """Proportional set size, which counts once the pages that forked workers share."""
    with contextlib.suppress(OSError, IndexError):
        own = int(re.findall(r"^Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)[0])
        children = " ".join(file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children"))
        return own + sum(_tree_kib(int(child)) for child in children.split())
    return 0


def play(playbook: str, *inventories: Path, memory: bool = False, **variables: str) -> Reading:
    """`playbook` may be followed by options."""
    argv = [
        "ansible-playbook",
        *playbook.split(),
        "-e",
        "ib_fabric_report_dir=",
        *(f"--inventory={i}" for i in inventories),
    ]
    samples, done = [0], threading.Event()
    with tempfile.TemporaryFile("w+") as log:
        start = time.monotonic()
        process = subprocess.Popen(
            argv, cwd=REPOSITORY, env=environment(**variables), stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )

        def watch() -> None:
            while memory and not done.wait(2):
                samples.append(_tree_kib(process.pid))

        threading.Thread(target=watch, daemon=True).start()
        _pid, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - start
        done.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise RuntimeError(f"{playbook} exited with {process.returncode}:\n{output[-4000:]}")
    changed = sum(map(int, re.findall(r" changed=(\d+)", output)))
    return Reading(wall, usage.ru_utime + usage.ru_stime, max(samples) / 1024, changed, output.count("TASK ["))


def median(playbook: str, *inventories: Path, runs: int = 3, **variables: str) -> Reading:
    """Of converged runs."""
    readings = sorted((play(playbook, *inventories, **variables) for _run in range(runs)), key=lambda run: run.wall)
    if any(reading.changed for reading in readings):
        raise RuntimeError(f"{playbook} changed something, so the hosts were not converged")
    return readings[runs // 2]
