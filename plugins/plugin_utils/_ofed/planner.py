# SPDX-License-Identifier: GPL-3.0-or-later
"""Plan the driver stack: a change of stack if one is due, then packages and modules, then a reboot."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...module_utils._kmod import names
from ...module_utils._stack import catalog, risks
from .._core import steps
from .._core.context import Cluster, Description, Request, Role
from .._core.steps import Change, Step
from . import boot, switch
from .settings import STACKS
from .settings import read as settings
from .switch import Situation
from .types import Context, Plan, Settings

if TYPE_CHECKING:
    from ...module_utils._ofed.probe import Options


def request(settings: Settings) -> Request[Options]:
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


def plan(context: Context) -> Plan:
    now = Situation(context)
    change, step = switch.decide(now) or (None, None)
    switch.refuse_connected_mode(now, changing=change == "install")
    due = now.state["reboot"] if now.common["activate"] and change != "install" else None
    # What kept the new stack from loading, such as a job, may have gone.
    if due and not change and due["may_reload"] and not risks.reasons(context.facts["management"]):
        step = Step("load the new stack", Change(switch.STACK, "in memory", "the old one", "the new one", now.reload))
        change, due = "reload", None

    packages = boot.packages(now)
    brings_modules = any(name.startswith(("linux-", "kernel-")) for name in packages)
    load = boot.modules(now, coming=bool(change) or brings_modules)
    reboot_now = bool(due) and now.common["reboot"]
    found = ([step] if step else steps.install(packages)) + boot.files(now) + boot.units(now)
    if load and not change:
        loading = Change("modules", " ".join(load), "not loaded", "loaded")
        found.append(steps.run(f"load {', '.join(load)}", loading, {"argv": ["modprobe", "--all", *load]}))
    return {
        "steps": found + [steps.reboot()] * reboot_now,
        "notices": now.notices + now.answers,
        "versions": now.answers,
        "reboot": due["reasons"] if due else [],
        "stack": now.stack,
        "change": change,
        **switch.orders(now, change or "none"),
        "cache": now.want["build_cache"],
        "reboot_now": reboot_now,
        "reboot_timeout": now.want["reboot_timeout"],
    }


def describe(cluster: Cluster[Settings]) -> dict[str, Description]:
    """With a version and no media, the role checks the stack and installs nothing."""
    found = {host: Description() for host in cluster.playing}
    for host, said in found.items():
        facts = cluster.context(host, "ofed").facts
        installed = facts["stack"]["installed"]
        stack, *others = installed["kinds"] or ["inbox"]
        version = installed["doca_version" if stack == "doca" else "version"]
        if others or stack not in STACKS:
            said.notes.append(f"The driver stack is left at auto: the host has {' and '.join([stack, *others])}.")
        elif stack == "inbox" or not version:
            said.variables["ib_nodes"]["ofed_stack"] = stack
        else:
            said.variables["ib_nodes"].update(ofed_stack=stack, ofed_version=version)
            said.notes.append("To install this stack on a new host, add ofed_source or ofed_repository.")
        if installed["mpss"]:
            said.notes.append(f"MPSS {installed['mpss']} is left alone. To manage it, add the host to ib_xeon_phi.")
    return found


ROLE = Role("drivers", settings, request, plan, reads=("ipoib",), describe=describe)
