# SPDX-License-Identifier: GPL-3.0-or-later
"""One host's part in a rollout, beyond what site.yml would do: its kernel, its reboot, and how it is drained."""

from __future__ import annotations

import math
import os
import re
from typing import TYPE_CHECKING, Any

from .._core import steps, values
from .._core.context import Request, Role
from .._core.inputs import Inputs
from .._core.steps import Step
from .._core.values import Invalid
from .types import Context, Own, Plan, Settings, Size, Slurm

if TYPE_CHECKING:
    from ...module_utils._ib_rollout.probe import Options

HOOKS = ("drain", "wait", "change", "check", "resume", "failed")
DEBIAN_KERNEL = ("linux-image", "linux-image-unsigned", "linux-headers", "linux-modules", "linux-modules-extra")
REDHAT_KERNEL = ("kernel", "kernel-core", "kernel-modules", "kernel-modules-extra", "kernel-devel")
LONGEST_ROUND = 60


def _share(value: Any) -> Size:
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?)\s*%", str(value).strip())
    if found and 0 < float(found[1]) <= 100:
        return {"percent": float(found[1])}
    try:
        return {"hosts": values.integer(1)(value)}
    except Invalid:
        raise Invalid("it is no size of a batch", "Give a number of hosts, or a share from 1% to 100%") from None


def _task_file(value: Any) -> str:
    path = values.place(value)
    if not os.path.isfile(path):
        raise Invalid(f"the controller has no file {path}", "Give the path of a file of tasks")
    return path


def _shared_name(inputs: Inputs) -> str | None:
    """The host's short name, if another host has it too, as n1.rack1 and n1.rack2 do."""
    short, dot, _domain = inputs.host.partition(".")
    others = (name for name in (inputs.members("ib_nodes") if dot else ()) if name != inputs.host)
    return short if any(name.partition(".")[0] == short for name in others) else None


def settings(inputs: Inputs) -> Own:
    given = inputs.get("ib_rollout_hooks", values.mapping(HOOKS))
    own: Own = {
        "kernel": inputs.get("ib_rollout_kernel", values.name(extra="+~")),
        "packages": inputs.get("ib_rollout_kernel_packages", values.list_of(values.name(extra="+~"))),
        "canary": inputs.get("ib_rollout_canary", values.boolean),
        "max_batch": inputs.get("ib_rollout_max_batch", _share),
        "max_failures": inputs.get("ib_rollout_max_failures", values.integer(1)),
        "scheduler": inputs.get("ib_rollout_scheduler", values.choice("slurm", "hooks", "none")),
        "scheduler_timeout": inputs.get("ib_rollout_scheduler_timeout", values.integer(0)),
        "slurm_node": inputs.get("ib_rollout_slurm_node", values.name()),
        "shared_name": _shared_name(inputs),
        "slurm_path": inputs.get("ib_rollout_slurm_path", values.path),
        "job_timeout": inputs.get("ib_rollout_job_timeout", values.integer(0)),
        "name": inputs.get("ib_rollout_name", values.text),
        "hooks": {
            key: inputs.check(f"ib_rollout_hooks.{key}", path, _task_file)
            for key, path in given.items()
            if not values.is_blank(path)
        },
    }
    if not inputs.common["activate"]:
        inputs.refuse("ib_activate", False, "a rollout is for live hosts", "Run site.yml for an image or a chroot")
    if own["scheduler"] == "hooks" and not {"drain", "wait", "resume"} <= set(own["hooks"]):
        remedy = "Give the hooks drain, wait and resume"
        inputs.refuse("ib_rollout_hooks", given, "ib_rollout_scheduler is hooks", remedy)
    if "change" in own["hooks"] and not own["name"]:
        reason = "with a change hook, only a name tells which hosts are done"
        inputs.refuse("ib_rollout_name", None, reason, "Name this rollout, such as firmware-28.39")
    if own["packages"] and not own["kernel"]:
        inputs.refuse(
            "ib_rollout_kernel", None, "ib_rollout_kernel_packages is set", "Name the release that they bring"
        )
    if own["kernel"] and inputs.common["kernel"]:
        reason = "the drivers would be built for it, and not for ib_rollout_kernel"
        inputs.refuse("ib_kernel", inputs.common["kernel"], reason, "Leave it unset")
    return own


def request(settings: Settings) -> Request[Options]:
    packages = [*(f"{name}-*" for name in DEBIAN_KERNEL), *REDHAT_KERNEL]
    return Request(packages=packages, probe={"kernel": settings["ib_rollout"]["kernel"]})


def slurm_names(host: str, own: Own, hostname: str | None = None) -> list[str]:
    if own["slurm_node"]:
        return [own["slurm_node"]]
    names = [form for name in filter(None, (host, hostname)) for form in (name, name.partition(".")[0])]
    return [name for name in dict.fromkeys(names) if name == host or name != own["shared_name"]]


def _slurm(context: Context, own: Own) -> Slurm | None:
    if own["scheduler"] != "slurm":
        return None
    rounds = max(2, math.ceil(own["job_timeout"] / LONGEST_ROUND))
    return {
        "names": slurm_names(context.host, own, context.system.get("hostname")),
        "path": own["slurm_path"] or "",
        "timeout": own["scheduler_timeout"],
        "round": math.ceil(own["job_timeout"] / rounds),
        "retries": rounds - 1,
    }


def _kernel_packages(context: Context, own: Own) -> list[str]:
    """The counterparts of the running kernel's packages, so that headers and extra modules follow."""
    wanted, running, family = own["kernel"], context.system["kernel"], context.system["family"]
    installed = context.probe["kernel_installed"]
    if wanted in (None, running) or (installed and not context.probe["state"]["unfinished"]):
        return []
    if own["packages"]:
        return own["packages"]
    if family == "debian":
        names = [name for name in DEBIAN_KERNEL if f"{name}-{running}" in context.packages] or ["linux-image"]
    elif family == "redhat":
        names = [name for name in REDHAT_KERNEL if name in context.packages] or ["kernel"]
    else:
        names = []
    if not names and not installed:
        reason = f"kernel {wanted} is not installed, and its packages cannot be told from its name"
        context.refuse("ib_rollout_kernel_packages", None, reason, "Name them, or install the kernel first")
    return [f"{name}-{wanted}" for name in names]


def plan(context: Context) -> Plan:
    own, state = context.settings["ib_rollout"], context.probe["state"]
    running = context.system["kernel"]
    coming = context.facts["stack"]["next_kernel"]
    default = coming["release"] if coming else None
    kernel = own["kernel"] or default or running
    packages = _kernel_packages(context, own)

    due = [f"kernel {kernel} is not the running one"] if kernel != running else []
    due += [reason for role, other in context.plans.items() if role != "ib_rollout" for reason in other["reboot"]]
    no_reboot = ""
    if default not in (None, kernel):
        no_reboot = f"The boot loader would start kernel {default}, not {kernel}. Make {kernel} its default."
    elif not context.common["reboot"]:
        no_reboot = f"A reboot is due: {'; '.join(due)}. Reboot the host and run again, or set ib_reboot: true."

    found = [Step("finish what an earlier run began")] if state["unfinished"] else []
    found += [Step(f"take part in {own['name']}")] if own["name"] and own["name"] not in state["names"] else []
    found += steps.install(packages) + [steps.reboot(f"reboot into {kernel}")] * (kernel != running)
    return {
        "steps": found,
        "packages": packages,
        "running": running,
        "kernel": kernel,
        "due": due,
        "no_reboot": no_reboot if due else "",
        "name": own["name"] or "",
        "slurm": _slurm(context, own),
        "unfinished": state["unfinished"],
        "canary": state["canary"] or own["canary"],
        "controller": state["controller"],
        "scheduler": own["scheduler"],
        "hooks": own["hooks"],
        "max_batch": own["max_batch"],
        "max_failures": own["max_failures"],
    }


ROLE = Role(None, settings, request, plan)
