# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether a host may be loaded, and with what. Nothing here changes it."""

import itertools
import os
import re
from typing import Dict, List, Optional

from .._fabric.traffic import Place, lacks, listens, port_directory, roce_address
from .._facts import holders
from .._facts.error_counters import LIMITS
from .._facts.types import Counters
from .._system.commands import run, which
from .._system.host import Host
from .._system.slurm import Slurm, SlurmError, forget_login_settings
from .._typing import TypedDict
from .perftest import BANDWIDTH, PROGRAMS

SLURM_PATIENCE = 30
# The kernel keeps this much of a program's name.
NAME_LENGTH = 15


class Idleness(TypedDict):
    """How to tell that the host runs no job. `names` are those that Slurm may know it by."""

    names: List[str]
    slurm_path: str
    ignore: List[str]


class PortSetup(TypedDict):
    """`tcp_ports` has a free one for each test, and `address` is that of a RoCE port."""

    tcp_ports: Dict[str, int]
    address: Optional[str]


class Setup(TypedDict):
    """`cuda` and `dmabuf` say what perftest was built with."""

    lacks: Optional[str]
    perftest: Optional[str]
    kernel: str
    cuda: bool
    dmabuf: bool
    ports: Dict[str, PortSetup]


def busy(host: Host, idleness: Idleness) -> str:
    """Why the host must not be loaded; empty if it may. A Slurm that does not answer may have jobs here."""
    if host.runs("slurmd"):
        if not which(os.path.join(idleness["slurm_path"], "scontrol")):
            return "slurmd runs, and scontrol was not found. Set ib_rollout_slurm_path to its directory"
        forget_login_settings()
        slurm = Slurm(idleness["slurm_path"], SLURM_PATIENCE, host)
        try:
            node = slurm.find(idleness["names"])
            work = slurm.work(node) if node else ""
        except SlurmError as error:
            return str(error)
        if work:
            return f"Slurm has {work} here"
    ignored = {name[:NAME_LENGTH] for name in idleness["ignore"]}
    users = [
        f"{each['name']} (pid {each['pid']})"
        for each in holders.collect(host, [])
        if each["pid"] and "/uverbs" in each["detail"] and not (each["service"] or each["name"] in ignored)
    ]
    return f"an adapter is in use by {', '.join(users[:3])}" if users else ""


def setup(host: Host, ports: List[Place], user: str, first_tcp_port: int) -> Setup:
    free = (number for number in itertools.count(first_tcp_port) if not listens(host, number))
    # Both of these end with the status 1.
    version = re.search(r"^Version: (\S+)", run([PROGRAMS[BANDWIDTH], "--version"]).out, re.M)
    usage = run([PROGRAMS[BANDWIDTH], "--help"]).out
    return {
        "lacks": lacks(user, *PROGRAMS.values(), "taskset"),
        "perftest": version.group(1) if version else None,
        "kernel": os.uname().release,
        "cuda": "--use_cuda_bus_id" in usage,
        "dmabuf": "--use_cuda_dmabuf" in usage,
        "ports": {
            f"{device}/{port}": {
                "tcp_ports": {test: next(free) for test in PROGRAMS},
                "address": roce_address(host, device, port)[1],
            }
            for device, port in ports
        },
    }


def error_counters(host: Host, ports: List[Place]) -> Dict[str, Counters]:
    found: Dict[str, Counters] = {}
    for device, port in ports:
        texts = {name: host.value(f"{port_directory(device, port)}counters/{name}") or "" for name in LIMITS}
        found[f"{device}/{port}"] = {name: int(text) if text.isdigit() else None for name, text in texts.items()}
    return found
