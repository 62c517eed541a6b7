# SPDX-License-Identifier: GPL-3.0-or-later
"""The command lines of ib_write_bw and ib_write_lat, and what they print."""

import math
import re
from typing import List, Optional

from .._fabric.traffic import KILLED, OWN_FAULT, as_user, roce_address, why_failed
from .._system.host import Host
from .._typing import TypedDict

BANDWIDTH, LATENCY = "bandwidth", "latency"
PROGRAMS = {LATENCY: "ib_write_lat", BANDWIDTH: "ib_write_bw"}
LATENCY_SECONDS, MESSAGE_BYTES, QUEUE_PAIRS = 2, 65536, 2
# 4.096 microseconds times 2 to this power, about 1 s. With the default of 67 ms, congestion ends a connection.
ACK_TIMEOUT = 18
PEERMEM, DMABUF = "peermem", "dmabuf"
_NUMBER = r"(\d+(?:\.\d+)?|-?inf|-?nan)"
# The heading, and of the row below it the number of messages and the result.
_RESULTS = {
    BANDWIDTH: re.compile(rf"BW average\[Gb/sec\].*?^ *{MESSAGE_BYTES} +(\d+) +\S+ +{_NUMBER}\s", re.M | re.S),
    LATENCY: re.compile(rf"t_avg\[usec\] +tps.*?^ *\d+ +(\d+) +{_NUMBER}\s", re.M | re.S),
}


class Job(TypedDict):
    """One side of one test. A server has no `address`. `gpu` is a PCI address, and `via` PEERMEM or DMABUF."""

    pair: int
    test: str
    device: str
    port: int
    tcp_port: int
    address: Optional[str]
    gpu: Optional[str]
    via: Optional[str]


class Reading(TypedDict):
    """`value` is Gb/s or microseconds. Without one, `detail` says why, and `own` whether this side is at fault."""

    pair: int
    test: str
    client: bool
    value: Optional[float]
    detail: str
    own: bool


def _margin(seconds: int) -> int:
    """What is not measured at the start and at the end, while other pairs may not run."""
    return seconds // 4


def command(host: Host, job: Job, user: str, duration: int, lifetime: float) -> List[str]:
    seconds = duration if job["test"] == BANDWIDTH else LATENCY_SECONDS
    argv = as_user(PROGRAMS[job["test"]], user, round(lifetime, 1))
    near = host.value(f"/sys/class/infiniband/{job['device']}/device/local_cpulist")
    # Memory on the other socket costs a fast link much of its rate.
    argv = (["taskset", "-c", near] if near else []) + argv
    argv += ["-d", job["device"], "-i", str(job["port"]), "-p", str(job["tcp_port"])]
    argv += ["-F", "-u", str(ACK_TIMEOUT), "-D", str(seconds), "-f", str(_margin(seconds))]
    index = roce_address(host, job["device"], job["port"])[0]
    argv += [] if index is None else ["-x", str(index)]
    # ib_write_lat polls its buffer, which therefore cannot be a GPU's.
    if job["test"] == BANDWIDTH:
        argv += ["--report_gbits", "-s", str(MESSAGE_BYTES), "-q", str(QUEUE_PAIRS)]
        argv += [f"--use_cuda_bus_id={job['gpu']}"] if job["gpu"] else []
        argv += ["--use_cuda_dmabuf"] if job["gpu"] and job["via"] == DMABUF else []
    return argv + ([job["address"]] if job["address"] else [])


def read(job: Job, status: int, output: str, errors: str, duration: int, lifetime: float) -> Reading:
    """A result takes both the status 0 and the program's own row."""
    found = _RESULTS[job["test"]].search(output) if status == 0 else None
    value = _value(job["test"], int(found.group(1)), float(found.group(2)), duration) if found else None
    own = not found and bool(OWN_FAULT.search(output + errors))
    detail = "no message arrived" if found else why_failed(status, f"{output}\n{errors}", round(lifetime))
    if errors.strip() and not (found or own or status in KILLED):
        # The cause comes first, and then each caller says that it failed too.
        detail = "; ".join(" ".join(line.split()) for line in errors.splitlines() if line.strip())[:300]
    return {
        "pair": job["pair"],
        "test": job["test"],
        "client": bool(job["address"]),
        "value": value,
        "detail": "" if value else f"{PROGRAMS[job['test']]}: {detail}",
        "own": own,
    }


def _value(test: str, messages: int, printed: float, duration: int) -> Optional[float]:
    """perftest prints 0.00 or inf when it cannot time the processor's clock. Its count of messages still holds."""
    if not messages:
        return None
    if 0 < printed < math.inf:
        return printed
    if test == LATENCY:
        return (LATENCY_SECONDS - 2 * _margin(LATENCY_SECONDS)) * 1e6 / messages / 2
    return messages * MESSAGE_BYTES * 8 / (duration - 2 * _margin(duration)) / 1e9
