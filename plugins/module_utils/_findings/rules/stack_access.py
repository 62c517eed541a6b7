# SPDX-License-Identifier: GPL-3.0-or-later
"""Programs reach the adapter through the nodes in /dev/infiniband."""

from typing import Iterator

from ..finding import Found, Kind
from ..node import Node

UMAD = Kind(
    "umad-not-loaded",
    "stack",
    "warning",
    when="The host has InfiniBand ports and `ib_umad` is not loaded.",
    cause="Without `ib_umad`, opensm and the diagnostic tools cannot open a port (`can't open UMAD port`).",
    fix="Run `modprobe ib_umad`, or site.yml, which also loads it at boot.",
    explains=("manager-not-checked",),
)
UVERBS = Kind(
    "uverbs-not-loaded",
    "stack",
    "error",
    when="The host has an InfiniBand adapter on PCI and `ib_uverbs` is not loaded.",
    cause="Without `ib_uverbs`, MPI and every other verbs program find no device. IPoIB still works.",
    fix="Run `modprobe ib_uverbs`, or site.yml, which also loads it at boot.",
)
MISSING = Kind(
    "device-node-missing",
    "stack",
    "error",
    when="The kernel offers a `uverbs` node that is not in /dev/infiniband. A warning for a `umad` node.",
    cause="The node was removed, /dev is not a devtmpfs, or this is a container that was not given the node.",
    fix="Run `udevadm trigger --action=add`, or reload the driver. Give a container /dev/infiniband.",
    explains=("manager-not-checked",),
)
CLOSED = Kind(
    "device-node-closed",
    "stack",
    "error",
    when="Only root can open a `uverbs` node or `rdma_cm`. Information when one group can.",
    cause="No udev rule opened the node, so verbs programs work for root and fail for everybody else.",
    fix='Add the udev rule `KERNEL=="uverbs*|rdma_cm", MODE="0666"` and run `udevadm trigger`.',
)
READ_WRITE = 0o6


def check(node: Node) -> Iterator[Found]:
    if not node.ports:
        return
    modules = node.facts.get("modules") or {}
    if modules.get("ib_umad") is False:
        yield UMAD.found("ib_umad", "the module is not loaded")
    if modules.get("ib_uverbs") is False and any(port.device.get("pci") for port in node.ports):
        yield UVERBS.found("ib_uverbs", "the module is not loaded")
    if node.facts.get("device_nodes") is not None:
        yield from _nodes(node)


def _nodes(node: Node) -> Iterator[Found]:
    present = {each["name"]: each for each in node.facts["device_nodes"] or ()}
    verbs = list(dict.fromkeys(port.device["uverbs"] for port in node.ports if port.device.get("uverbs")))
    absent = [name for name in (*verbs, *(port.facts["umad"] for port in node.ports)) if name and name not in present]
    if absent:
        severity = "error" if set(absent) & set(verbs) else "warning"
        yield MISSING.found("/dev/infiniband", f"it lacks {', '.join(absent)}", severity=severity)
    # umad and issm nodes are root's by design: they can reconfigure the fabric.
    shared = [present[name] for name in (*verbs, "rdma_cm") if verbs and name and name in present]
    closed = [each for each in shared if int(each["mode"], 8) & READ_WRITE != READ_WRITE]
    if closed:
        for_a_group = all(each["gid"] and int(each["mode"], 8) >> 3 & READ_WRITE == READ_WRITE for each in closed)
        yield CLOSED.found(
            "/dev/infiniband",
            ", ".join(f"{each['name']} has mode {each['mode']} and group {each['gid']}" for each in closed),
            cause="Only the members of one group can run verbs programs." if for_a_group else None,
            severity="info" if for_a_group else None,
        )
