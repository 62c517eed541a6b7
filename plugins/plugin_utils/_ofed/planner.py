# SPDX-License-Identifier: GPL-3.0-or-later
"""Plan the driver stack: a change of stack if one is due, then packages and modules, then a reboot."""

from __future__ import annotations

from ...module_utils._kmod import names
from ...module_utils._stack import catalog, risks
from .._core.context import Context, Record, Request
from .._core.inputs import Inputs
from . import boot, switch
from .settings import read
from .switch import Situation


def settings(inputs: Inputs) -> Record:
    return read(inputs)


def request(settings: Record) -> Request:
    inbox = {name for family in catalog.INBOX for name in catalog.inbox_packages(family, ["srp"])}
    return Request(
        packages=[*sorted(inbox), *catalog.LEGACY.split(), "ofed-driver*", "ofed-scripts"],
        files=[catalog.MODULES_FILE],
        units=boot.UNITS,
        probe={
            "kernel": settings["ib_common"]["kernel"],
            "modules": [*names.DRIVERS, *catalog.modules(settings["ofed"]["storage"])],
        },
    )


def plan(context: Context) -> Record:
    now = Situation(context)
    change, step = switch.decide(now) or (None, None)
    switch.refuse_connected_mode(now, changing=change == "install")
    due = now.state["reboot"] if now.common["activate"] and change != "install" else None
    if due and not change and _can_reload(now, due):
        change, step, due = "reload", "load the new stack", None

    packages = boot.packages(now)
    brings_modules = any(name.startswith(("linux-", "kernel-")) for name in packages)
    load = boot.modules(now, coming=bool(change) or brings_modules)
    write, enable = boot.files(now), boot.units(now)
    reboot_now = bool(due) and now.common["reboot"]

    steps = [step] if step else []
    steps += [f"install {', '.join(packages)}"] if packages and not change else []
    steps += [f"write {file['path']}" for file in write]
    steps += [f"enable {unit}" for unit in enable]
    steps += [f"load {', '.join(load)}"] if load and not change else []
    steps += ["reboot"] if reboot_now else []
    return {
        "steps": steps,
        "notices": now.notices,
        "reboot": due["reasons"] if due else [],
        "stack": now.stack,
        "change": change,
        **switch.orders(now, change or "none"),
        "cache": now.want["build_cache"],
        "packages": packages,
        "write": write,
        "commands": [["systemctl", "--root=/", "enable", unit] for unit in enable]
        + ([["modprobe", "--all", *load]] if load else []),
        "reboot_now": reboot_now,
        "reboot_timeout": now.want["reboot_timeout"],
    }


def _can_reload(now: Situation, due: Record) -> bool:
    """Whether what kept the new stack from loading, such as a job, has gone."""
    return due["may_reload"] and not risks.reasons(now.context.facts["management"])
