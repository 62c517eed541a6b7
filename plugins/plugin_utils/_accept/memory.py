# SPDX-License-Identifier: GPL-3.0-or-later
"""Which GPU's memory each port is tested with, and how the adapter reaches it."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from ...module_utils._accept.perftest import DMABUF, PEERMEM
from ...module_utils._accept.readiness import Setup
from ...module_utils._facts.gpus import NVIDIA, computing
from ...module_utils._facts.types import GpuDriver
from .._fabric.fleet import Member


class Gpus(NamedTuple):
    """Those of one host. `nearest` has the PCI address of one for each device that has a GPU beside it."""

    nearest: dict[str, str]
    nvidia: bool
    driver: GpuDriver | None


class Access(NamedTuple):
    """`via` PEERMEM or DMABUF, or else `why_not`."""

    via: str | None = None
    why_not: str | None = None


def gpus_of(member: Member, devices: list[str]) -> Gpus | None:
    """A device takes the GPU that ranks it highest, and among equals the one with the fewest devices."""
    gpus = computing(member.facts.get("gpus") or []) if member.facts else []
    if not (gpus and member.facts):
        return None
    taken: Counter[str] = Counter()
    nearest = {}
    for name in dict.fromkeys(devices):
        near = [gpu for gpu in gpus if name in gpu["nearest"]]
        if near:
            nearest[name] = min(near, key=lambda gpu: (gpu["nearest"].index(name), taken[gpu["address"]]))["address"]
            taken[nearest[name]] += 1
    return Gpus(nearest, all(gpu["vendor"] == NVIDIA for gpu in gpus), member.facts["stack"]["gpu_driver"])


def access(gpus: Gpus, setup: Setup) -> Access:
    if not gpus.nvidia:
        return Access(why_not="only NVIDIA's GPUs are supported")
    if not setup["cuda"]:
        return Access(why_not="perftest was built without CUDA")
    if not gpus.driver:
        return Access(why_not="the GPU driver is not loaded")
    if not gpus.nearest:
        return Access(why_not="no tested port is the nearest of a GPU")
    if gpus.driver["peermem"]:
        return Access(PEERMEM)
    if gpus.driver["dmabuf"] and setup["dmabuf"]:
        return Access(DMABUF)
    return Access(why_not="nvidia_peermem is not loaded, and the host or perftest has no DMA-BUF")
