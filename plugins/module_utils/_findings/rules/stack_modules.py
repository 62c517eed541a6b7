# SPDX-License-Identifier: GPL-3.0-or-later
"""The running kernel and the next one must each have real modules of the installed stack."""

from typing import Iterator, List

from ..._facts.pci import ETHERNET_CLASS
from ..._facts.types import (
    Kernel,
    Stack,
)
from ..._kmod.names import INBOX, ORIGIN_OF_KIND, STORAGE, TITLES, rdma_driver
from ..finding import Found, Kind
from ..node import Node

BUILD = "Run site.yml, which builds the modules for that kernel, or boot a kernel that has them."
INSTALL = (
    "Run site.yml, or install the kernel's module package: linux-modules-extra on Ubuntu, kernel-modules on RHEL, "
    "kernel-default on SUSE."
)
RUNNING = Kind(
    "no-modules-for-kernel",
    "stack",
    "error",
    when="The running kernel lacks modules of the installed stack. A warning while every expected port is up.",
    cause="The kernel was updated and the stack's modules were not built or installed for it.",
    fix=BUILD,
    explains=("driver-not-bound", "stack-not-reloaded", "umad-not-loaded", "device-node-missing"),
)
NEXT = Kind(
    "no-modules-for-next-kernel",
    "stack",
    "warning",
    when="The kernel that boots next lacks modules of the installed stack, or they are unsigned under Secure Boot.",
    cause="A new kernel is installed, and the next reboot will bring the host up without InfiniBand.",
    fix=BUILD,
)
UNSIGNED = Kind(
    "modules-unsigned",
    "stack",
    "error",
    when="The stack's modules are not loaded and not signed, and the kernel loads only signed ones.",
    cause="Secure Boot or lockdown refuses modules that were built without a signing key.",
    fix="Sign the modules and enrol the key with `mokutil --import`, or use `ofed_stack: inbox`.",
    explains=("driver-not-bound", "umad-not-loaded", "device-node-missing"),
)
DUMMY = Kind(
    "dummy-module",
    "stack",
    "error",
    when="The driver of a fitted adapter is an empty placeholder. Information for a loaded storage protocol.",
    cause="This release dropped the driver and ships an empty module in its name, so `modprobe` succeeds.",
    fix="Use a stack that has the driver: `ofed_stack: inbox`, or MLNX_OFED 4.9 for ConnectX-3.",
    explains=("driver-not-bound",),
)


def check(node: Node) -> Iterator[Found]:
    stack = node.facts.get("stack")
    needed = _needed(node)
    if not stack or not stack["kernel"] or not needed:
        return
    running, coming = stack["kernel"], stack["next_kernel"]
    kind = stack["installed"]["kind"] or "inbox"
    fix = INSTALL if kind == "inbox" else BUILD
    working = len([port for port in node.rails if port.linked]) >= max(node.expect.ports, 1)

    lacking = _lacking(running, kind, needed)
    # A working host whose /lib/modules is absent altogether is a container, or runs a kernel with all built in.
    if lacking and (running["present"] or not working or coming):
        yield RUNNING.found("running kernel", lacking, fix=fix, severity="warning" if working else None)
    if coming and coming["release"] != running["release"]:
        lacking = _lacking(coming, kind, needed) or _unsigned(stack, coming)
        if lacking:
            yield NEXT.found("next kernel", lacking, fix=fix)
    if _unsigned(stack, running) and not stack["loaded"]["kind"]:
        yield UNSIGNED.found("running kernel", _unsigned(stack, running))
    for name, module in running["modules"].items():
        if module["dummy"] and name in needed:
            yield DUMMY.found(name, f"{module['path']} is a dummy module", severity="warning" if working else None)
        elif module["dummy"] and name in STORAGE and name in stack["loaded"]["modules"]:
            yield DUMMY.found(
                name,
                f"{module['path']} is a dummy module, and it is loaded",
                cause="The stack was installed without this protocol, and an empty module stands in its place.",
                fix="If the host needs it, have the `ofed` role install it with the stack's storage protocols.",
                severity="info",
            )


def _needed(node: Node) -> List[str]:
    """The core, and the drivers of the InfiniBand adapters."""
    with_ports = {port.device.get("pci") for port in node.ports}
    adapters = [each for each in node.adapters if each["class"] != ETHERNET_CLASS or each["address"] in with_ports]
    drivers = {rdma_driver(each["vendor"], each["device_id"]) for each in adapters}
    return ["ib_core", *sorted(filter(None, drivers))] if adapters or node.ports else []


def _lacking(kernel: Kernel, kind: str, needed: List[str]) -> str:
    release, modules = kernel["release"], kernel["modules"]
    if not kernel["present"]:
        return f"/lib/modules/{release} holds no modules"
    absent = [name for name in needed if name not in modules]
    if absent:
        return f"kernel {release} has no {', '.join(absent)}"
    if kind != "inbox" and ORIGIN_OF_KIND[kind] != kernel["origin"] == INBOX:
        return f"{TITLES[kind]} is installed, but kernel {release} has only its own ib_core"
    return ""


def _unsigned(stack: Stack, kernel: Kernel) -> str:
    if stack["signatures_enforced"] and kernel["signed"] is False:
        return f"{kernel['modules']['ib_core']['path']} is not signed, and only signed modules load"
    return ""
