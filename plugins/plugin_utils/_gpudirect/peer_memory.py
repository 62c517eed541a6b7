# SPDX-License-Identifier: GPL-3.0-or-later
"""Choose how the adapters reach GPU memory, rebuild the GPU driver for the stack, and load its module."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ...module_utils._facts import gpus
from .._core import steps
from .._core.steps import Change, Step
from .planner import MARK, MODULES
from .types import Context, Plan

if TYPE_CHECKING:
    from ...module_utils._gpudirect.probe import Build, Source
    from ...module_utils._system.steps import Command


class Verdict(NamedTuple):
    """For one kernel: the module to load, the source to build first, and why the method cannot work."""

    module: str | None = None
    rebuild: Source | None = None
    lack: str = ""


def judge(build: Build, method: str) -> Verdict:
    """`auto` prefers peermem, which every library can use and which takes nothing from those that use DMA-BUF."""
    kernel, source = build["kernel"], build["source"]
    buildable = source if source and not source["obstacle"] else None
    hindrance = f" It was not rebuilt, as {source['obstacle']}." if source and source["obstacle"] else ""
    if not build["driver"]:
        if not buildable:
            return Verdict(lack=f"Kernel {kernel} has no NVIDIA GPU driver.{hindrance} Install one for that kernel.")
        name = buildable["name"].replace("-", "_") if "-current" in buildable["name"] else "nvidia"
        return Verdict(f"{name}_peermem" if build["interface"] and method != "dmabuf" else None, buildable)

    no_peermem = ""
    if not build["interface"]:
        no_peermem = f"The RDMA core of kernel {kernel} takes no peermem module: set ofed_stack to doca or mlnx_ofed."
    elif not build["module"]:
        no_peermem = "The GPU driver has no nvidia-peermem: install version 470 or later."
    elif build["problems"] and (not buildable or build["module"] == "nv_peer_mem"):
        no_peermem = f"{build['module']} {' and '.join(build['problems'])}.{hindrance} {build['advice']}"
    if method != "dmabuf" and not no_peermem:
        return Verdict(build["module"], buildable if build["problems"] else None)

    no_dmabuf = ""
    if not build["dmabuf"]:
        no_dmabuf = f"DMA-BUF needs Linux 5.12 and ConnectX-4 or later, and the host has kernel {kernel}."
    elif not build["open"]:
        no_dmabuf = "DMA-BUF needs the open GPU driver, and the closed one is installed."
    both = f"{no_peermem} {no_dmabuf}" if no_dmabuf else ""
    return Verdict(lack={"peermem": no_peermem, "dmabuf": no_dmabuf, "auto": both}[method])


def plan(context: Context, found: Plan) -> None:
    own = context.settings["gpudirect"]
    if not own:
        found["steps"] += context.edits({MODULES: None})
        return
    builds, method = context.probe["builds"], own["method"]
    stack = context.facts["stack"]
    if context.is_due("ofed") and any(step.kind == "own" for step in context.plans["ofed"]["steps"]):
        found["notices"].append("The peer-memory path is chosen, and the GPU driver rebuilt, once the stack is there.")
        return
    verdicts = [judge(build, method) for build in builds] or [Verdict(lack="The host has no kernel modules.")]
    first = verdicts[0]
    # A driver that a container has loaded is on no kernel's disk.
    absent = not builds or not (builds[0]["driver"] or builds[0]["source"] or context.probe["other_kernels"])
    _report(context, method, first.lack, absent, found)
    if verdicts[-1].lack and not first.lack:
        found["notices"].append(f"GPUDirect will not work after the next boot. {verdicts[-1].lack}")

    # In an image, the driver may come after this role.
    module = next(filter(None, (each.module for each in verdicts)), None)
    module = module or ("nvidia_peermem" if absent and method == "peermem" else None)
    text = f"# Written by {MARK}. Changes here are overwritten.\n{module}\n".replace("_peermem", "-peermem")
    found["steps"] += context.edits({MODULES: text if module and module not in context.probe["site_loads"] else None})
    if builds and builds[0]["driver"] and not builds[0]["interface"]:
        found["notices"] += [
            f"The site's list of modules names {name}, which this stack cannot load. Take it out."
            for name in context.probe["site_loads"]
        ]
    found["steps"] += [_rebuild(b, v.rebuild) for b, v in zip(builds, verdicts, strict=False) if v.rebuild]
    runs_here = context.common["activate"] and builds and builds[0]["kernel"] == context.system["kernel"]
    if runs_here and not first.lack and not stack["loaded"]["stale"]:
        _load(context, builds[0], first, found)


def _report(context: Context, method: str, lack: str, absent: bool, found: Plan) -> None:
    running = context.facts["stack"]["gpu_driver"]
    works = {"peermem": running["peermem"], "dmabuf": running["dmabuf"]} if running and absent else {}
    if not lack or not context.final or works.get(method, any(works.values())):
        return
    live = context.common["activate"]
    if live and method != "auto":
        context.refuse("gpudirect_method", method, f"it cannot work here. {lack}", "Do that, or write auto")
    elif not absent or running:
        found["notices"].append(f"No adapter can reach GPU memory. {lack}")
        found["problem"] = found["problem"] or (found["notices"][-1] if live else "")
    elif not live or any(gpu["vendor"] == gpus.NVIDIA for gpu in context.facts["gpus"]):
        found["notices"].append("No NVIDIA GPU driver is installed. Install it after the stack, and run again.")


def _rebuild(build: Build, source: Source) -> Step:
    """The modules in place stay until the new ones are built. Before version 3, DKMS has no `build --force`."""
    name, version, kernel = source["name"], source["version"], build["kernel"]
    which = ["-m", name, "-v", version, "-k", kernel]
    commands: list[Command] = [{"argv": ["rm", "-rf", f"/var/lib/dkms/{name}/{version}/{kernel}"]}]
    commands.append({"argv": ["dkms", "build", *which]})
    commands += [{"argv": ["dkms", "uninstall", *which]}] * source["installed"]
    commands.append({"argv": ["dkms", "install", "--force", *which]})
    old = "built for another RDMA core" if build["driver"] else "not built"
    change = Change(f"GPU driver {version}", f"for {kernel}", old, "built")
    return steps.run(f"rebuild the GPU driver for kernel {kernel}", change, *commands)


def _load(context: Context, build: Build, verdict: Verdict, found: Plan) -> None:
    running = context.facts["stack"]["gpu_driver"]
    module = verdict.module
    if running and (running["peermem"] if module else running["dmabuf"]):
        return
    if running and build["driver"]:
        differs = None not in (running["version"], build["version"]) and running["version"] != build["version"]
        if differs or running["open"] != build["open"]:
            found["reboot"].append("the GPU driver in memory is not the one on disk")
            return
    if module:
        change = Change("modules", module, "not loaded", "loaded")
        found["steps"].append(steps.run(f"load {module}", change, {"argv": ["modprobe", module]}))
