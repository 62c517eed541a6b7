# SPDX-License-Identifier: GPL-3.0-or-later
"""Access Control Services on the bridges between each GPU and its rail."""

from __future__ import annotations

import os
import re

from ...module_utils._facts import gpus
from ...module_utils._facts.types import Facts, Function
from .._core import steps
from .._core.render import render
from .._core.roles import COLLECTION
from .._core.steps import Change, Step
from .block import text_of
from .planner import ENABLED, PROGRAM, SAVED, UNIT
from .rails import Rails
from .types import Context, Plan

VARIABLE = "gpudirect_disable_acs"
# Farther than these, the traffic passes the processor whatever the bridges do.
DIRECT = (*gpus.SWITCHED, "PHB")


def bridges(facts: Facts, rails: Rails) -> dict[str, str]:
    """Each bridge, as the program takes it: with a function below it and that one's vendor, to know it again by."""
    adapters = gpus.carrying(facts["adapters"], rails or [])
    found: dict[str, str] = {}
    for gpu in gpus.computing(facts["gpus"]):
        nearest, distance = gpus.nearest(gpu, adapters)
        for adapter in nearest if distance in DIRECT else ():
            for hop in gpus.between(gpu, adapter):
                below = gpu if hop in gpu["hops"] else adapter
                found.setdefault(hop["address"], f"{hop['address']},{below['address']},{below['vendor']}")
    return dict(sorted(found.items()))


def plan(context: Context, rails: Rails, found: Plan) -> None:
    own, live = context.settings["gpudirect"], context.common["activate"]
    wanted: dict[str, str] = {}
    if own and own["disable_acs"]:
        if rails is None:
            if context.final and UNIT not in context.files:
                found["notices"].append(f"{VARIABLE} takes effect in a run on the host with its GPUs and adapters.")
            return
        wanted = bridges(context.facts, rails)
        if not wanted:
            found["notices"].append(
                "No bridge lies between a GPU and a rail of its host bridge, so ACS stays as it is."
            )
    functions = [*context.facts["gpus"], *context.facts["adapters"]]
    hops = [hop for each in functions for hop in each["hops"]]
    redirecting = sorted({hop["address"] for hop in hops if hop["acs_redirect"]} & set(wanted))
    if wanted:
        guests = [each for each in context.facts["gpus"] if each["driver"] in gpus.PASSED_THROUGH]
        others = [each for each in context.facts["adapters"] if each["driver"] in gpus.PASSED_THROUGH]
        _refuse(context, wanted, redirecting, [*guests, *others])
        found["steps"] += [] if context.probe["setpci"] else steps.install(["pciutils"])
    found["steps"] += _at_boot(context, list(wanted.values()))
    if live:
        found["steps"] += _restore(context, wanted)
        for bridge in redirecting:
            change = Change(f"bridge {bridge}", "ACS", "on", "off")
            found["steps"].append(steps.run(f"clear ACS on {bridge}", change, {"argv": [PROGRAM, wanted[bridge]]}))


def _refuse(context: Context, wanted: dict[str, str], redirecting: list[str], guests: list[Function]) -> None:
    exposed = [each["address"] for each in guests if any(hop["address"] in wanted for hop in each["hops"])]
    if exposed:
        reason = f"a guest has {', '.join(exposed)} below the same bridges, and only ACS keeps it from its neighbours"
        context.refuse(VARIABLE, True, reason, "Set it to false on hosts of virtual machines")
    if redirecting and context.probe["locked_down"]:
        remedy = f"Turn ACS off in the BIOS, or boot with 'pci=disable_acs_redir={';'.join(redirecting)}'"
        context.refuse(
            VARIABLE, True, "the kernel's lockdown, as under Secure Boot, forbids writing to a bridge", remedy
        )


def _at_boot(context: Context, arguments: list[str]) -> list[Step]:
    wanted: dict[str, str | None] = dict.fromkeys((ENABLED, UNIT, PROGRAM))
    if arguments:
        wanted = {
            PROGRAM: (COLLECTION / "roles/gpudirect/files/clear-acs").read_text(encoding="utf-8"),
            UNIT: render("gpudirect", "acs.service.j2", program=PROGRAM, bridges=arguments),
        }
    found = context.edits(wanted, programs=[PROGRAM])
    running = context.common["activate"] and context.system["systemd"]
    found += [steps.reload_systemd()] if found and running else []
    if arguments and ENABLED not in context.files:
        found.append(steps.enable(os.path.basename(UNIT), offline=not running))
    return found


def _restore(context: Context, wanted: dict[str, str]) -> list[Step]:
    """A note goes only after its bridge is as it was. An empty one is of a run that ended before it wrote to it."""
    found = []
    for path in context.files:
        bridge, value = path.removeprefix(SAVED), text_of(context, path).strip()
        if path.startswith(SAVED) and bridge not in wanted and re.fullmatch(r"[0-9a-f]{4}", value):
            argv = ["setpci", "-s", bridge, f"ECAP_ACS+0x6.w={value}"]
            change = Change(f"bridge {bridge}", "ACS", "off", "on")
            found.append(steps.run(f"restore ACS on {bridge}", change, {"argv": argv}, {"argv": ["rm", path]}))
    return found
