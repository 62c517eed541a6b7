# SPDX-License-Identifier: GPL-3.0-or-later
"""What GPUDirect RDMA needs: an adapter near each GPU, and a way for it into the GPU's memory."""

from typing import Iterator, List

from ..._facts import gpus
from ..._facts.types import Gpu
from ..finding import Found, Kind
from ..node import Node

ABSENT = Kind(
    "gpu-absent",
    "use",
    "error",
    when="A host in `ib_gpu` shows no GPU.",
    cause="The PCI bus has no NVIDIA or AMD GPU that the host itself may use.",
    fix="Look at `lspci` and the BMC's log, or take the host out of `ib_gpu`.",
)
FAR = Kind(
    "gpu-no-near-adapter",
    "use",
    "warning",
    when="A GPU has adapters only on another NUMA node, or none on its PCIe switch though other GPUs do.",
    cause="Its traffic crosses the processors, and a job runs at the pace of its slowest GPU.",
    fix="Look for an adapter that has left the bus or is in Ethernet mode, or move one to a slot beside the GPU.",
)
NO_PATH = Kind(
    "gpu-no-peer-memory",
    "use",
    "warning",
    when="NVIDIA's driver has neither `nvidia_peermem` nor DMA-BUF. In `ib_gpu` an error, or a warning with no driver.",
    cause="The adapters cannot reach GPU memory, so jobs copy through host memory and run slower.",
    fix="Run site.yml with the host in `ib_gpu`. It needs NVIDIA's stack, or the open GPU driver and Linux 5.12.",
)


def check(node: Node) -> Iterator[Found]:
    found = gpus.computing(node.facts.get("gpus") or [])
    if node.expect.gpu and not found:
        yield ABSENT.found("host", "it is in ib_gpu and shows no GPU")
    if found and node.devices:
        yield from _far(node, found)
        if any(gpu.get("vendor") == gpus.NVIDIA for gpu in found):
            yield from _no_path(node)


def _far(node: Node, found: List[Gpu]) -> Iterator[Found]:
    """An Ethernet port does not stand in for an InfiniBand rail."""
    adapters = gpus.carrying(node.adapters, gpus.rail_ports(node.devices))
    near = [gpus.nearest(gpu, adapters) for gpu in found]
    served = sum(distance in gpus.SWITCHED for _adapters, distance in near)
    for gpu, (nearest, distance) in zip(found, near):
        names = ", ".join(each["devices"][0] for each in nearest)
        if distance == "SYS":
            evidence = f"it is on NUMA node {gpu['numa_node']}, and its nearest adapters are not: {names}"
            yield FAR.found(f"GPU {gpu['address']}", evidence)
        elif served and distance not in gpus.SWITCHED:
            evidence = f"{served} of {len(found)} GPUs share a PCIe switch with an adapter, and its nearest do not"
            yield FAR.found(f"GPU {gpu['address']}", f"{evidence}: {names}")


def _no_path(node: Node) -> Iterator[Found]:
    stack = node.facts["stack"]
    driver = stack.get("gpu_driver")
    if driver and not (driver["peermem"] or driver["dmabuf"]):
        why = (
            "the kernel or the adapter's driver lacks DMA-BUF" if driver["open"] else "the closed driver has no DMA-BUF"
        )
        # A stack that waits for its reboot brings the module with it.
        grave = node.expect.gpu and not stack["loaded"]["stale"]
        yield NO_PATH.found("host", f"nvidia_peermem is not loaded, and {why}", severity="error" if grave else None)
    elif node.expect.gpu and not driver:
        fix = "Install the GPU driver now that the stack is there, and run site.yml again."
        yield NO_PATH.found("host", "NVIDIA's GPU driver is not loaded", fix=fix)
