# SPDX-License-Identifier: GPL-3.0-or-later
"""The inbox packages, and the modules that every stack loads now and at boot."""

from __future__ import annotations

from ...module_utils._stack import catalog
from .._core import steps
from .._core.render import render
from .._core.steps import Step
from .switch import Situation

# rdma.service loads the stack on RHEL 7; later releases leave that to udev.
UNITS = ("rdma.service", "openibd.service")


def packages(now: Situation) -> list[str]:
    if now.stack != "inbox":
        return []
    context = now.context
    missing = [
        n
        for n in catalog.inbox_packages(context.system["family"] or "", now.want["storage"])
        if n not in context.packages
    ]
    stack = context.facts["stack"]
    kernels = [context.probe["kernel"]] if context.probe["kernel"] else [stack["kernel"], stack["next_kernel"]]
    for kernel in kernels:
        if kernel and kernel["present"] and "ib_ipoib" not in kernel["modules"]:
            missing += filter(None, [catalog.inbox_kernel_package(context.system, kernel["release"])])
    return list(dict.fromkeys(missing))


def files(now: Situation) -> list[Step]:
    text = render("ofed", "modules.conf.j2", modules=catalog.modules(now.want["storage"]))
    return now.context.edits({catalog.MODULES_FILE: text})


def units(now: Situation) -> list[Step]:
    name = UNITS[now.stack != "inbox"]
    disabled = name in now.context.units and now.context.units[name]["enabled"] == "disabled"
    return [steps.enable(name, offline=True, SYSTEMCTL_SKIP_SYSV="1")] if disabled else []


def modules(now: Situation, coming: bool) -> list[str]:
    """Those to load. `coming` says that packages which bring modules are still to be installed."""
    context = now.context
    kernel, named = context.facts["stack"]["kernel"], context.probe["kernel"]
    if named and not named["present"]:
        context.refuse(
            "ib_kernel", now.common["kernel"], "no such kernel is installed", "Give a name from /lib/modules"
        )
    if not now.common["activate"] or now.state["reboot"]:
        return []
    on_disk = {name for name, module in (kernel["modules"] if kernel else {}).items() if not module["dummy"]}
    # A card whose driver this kernel lacks is the doctor's to report: the host may have another that works.
    drivers = [name for name in catalog.drivers(context.facts["adapters"]) if coming or name in on_disk]
    wanted = [name for name in drivers + catalog.modules(now.want["storage"]) if name in context.probe["not_loaded"]]
    lacking = [name for name in wanted if name not in on_disk]
    if lacking and not coming:
        reason = f"the running kernel, {context.system['kernel']}, has no module {', '.join(lacking)}"
        remedy = "Boot a kernel with the InfiniBand drivers; in a container or chroot, set ib_activate: false"
        context.refuse("ib_activate", True, reason, remedy)
    return wanted
