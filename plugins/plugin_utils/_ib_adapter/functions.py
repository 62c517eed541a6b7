# SPDX-License-Identifier: GPL-3.0-or-later
"""Virtual functions: their number and their GUIDs, now and at boot."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...module_utils._ib_adapter import sriov
from ...module_utils._ib_adapter.types import INFINIBAND
from .._core import steps
from .._core.render import render
from .._core.steps import Change, Step
from .._subnet.virtual import guid_prefix
from .parameters import Wish, number, parameter_of, same
from .types import PORTS, PROGRAM, UNIT, UNIT_FILE
from .work import Choice, Work, label

if TYPE_CHECKING:
    from ...module_utils._ib_adapter.types import Port

VFS = "ib_adapter_vfs"
Wishes = dict[tuple[str, str], Wish]


def chosen(work: Work, infiniband: list[Port]) -> list[tuple[Choice, int]]:
    found = []
    for choice, count in work.chosen(VFS, work.own["vfs"]):
        if choice.port not in infiniband:
            if choice.named:
                work.refuse_finally(label(VFS, choice), count, f"{choice.name} is no InfiniBand port", "Take it out")
        elif choice.card["legacy"] and count:
            reason = f"{choice.name} runs on mlx4, which makes virtual functions only when it is loaded"
            work.context.refuse(
                label(VFS, choice), count, reason, "Use mlx4_core's option num_vfs, and name only other ports"
            )
        elif not choice.card["legacy"]:
            found.append((choice, count))
    if any(work.own["vfs"].values()) and not any(
        port in infiniband for card in work.probe["cards"] for port in card["ports"]
    ):
        work.refuse_finally(
            VFS, work.own["vfs"], "the host has no physical InfiniBand port", "Set it only on hosts that do"
        )
    return found


def make_room(work: Work, ports: list[tuple[Choice, int]], wishes: Wishes) -> None:
    """Add the parameters that a card needs for so many functions. NUM_OF_VFS is only ever raised."""
    for choice, count in sorted(ports, key=lambda pair: pair[1]):
        card, variable = choice.card, label(VFS, choice)
        for name, least in (("SRIOV_EN", min(count, 1)), ("NUM_OF_VFS", count)):
            given, now = wishes.get((card["address"], name)), parameter_of(work, card, name)
            if given and not given.variable.startswith(VFS):
                if number(given.value) < least:
                    work.context.refuse(
                        variable, count, f"{given.variable} is {given.value}", "Raise that, or take it out"
                    )
            elif work.probe["sriov"][choice.function]["most"] < count:
                value = max(least, number(now["next_boot"]) if now else 0)
                wishes[card["address"], name] = Wish(choice, name, str(value), variable, count)


def plan(work: Work, ports: list[tuple[Choice, int]]) -> None:
    context = work.context
    files: dict[str, str | None] = {}
    for choice, count in ports:
        prefix, path = guid_prefix(context.host, choice.function), PORTS + choice.function
        files[path] = render("ib_adapter", "port.j2", count=count, prefix=prefix) if count else None
        if count and path not in context.files:
            _ask_manager(work, choice, count)
        _live(work, choice, count, prefix)
    if any(files.values()):
        files |= {PROGRAM: render("ib_adapter", "ibstack-vfs.j2", ports=PORTS)}
        files |= {UNIT_FILE: render("ib_adapter", "ibstack-vfs.service.j2", program=PROGRAM)}
    work.boot += context.edits(files, programs=[PROGRAM])
    if UNIT_FILE in files:
        unit = context.units[UNIT]
        written = any(step.file and step.file["path"] == UNIT_FILE for step in work.boot)
        work.boot += [steps.reload_systemd()] * (context.system["systemd"] and (written or unit["needs_reload"]))
        work.boot += [steps.enable(UNIT, offline=True)] * (unit["enabled"] != "enabled")


def _ask_manager(work: Work, choice: Choice, count: int) -> None:
    share, running = work.context.share, work.context.facts["services"]["opensm"]
    objection = share.get("objection")
    if running and running["upstream"] and not share.get("served"):
        objection = objection or "the subnet manager on this host is upstream opensm, which has no virtual ports"
    if objection:
        remedy = "Use NVIDIA's opensm with virt_enabled 2, UFM, or a switch's manager with virtualization on"
        work.context.refuse(label(VFS, choice), count, f"{objection}, so the functions would stay DOWN", remedy)
    elif not share.get("served"):
        work.notices.append(
            "Whether the subnet manager serves virtual ports could not be told beforehand. The health check shows it."
        )


def _live(work: Work, choice: Choice, count: int, prefix: str) -> None:
    now, variable = work.probe["sriov"][choice.function], label(VFS, choice)
    present = now["functions"]
    if now["most"] < count or choice.port["type"] != INFINIBAND:
        # The boot unit makes them, once the card has loaded its parameters.
        enabled = parameter_of(work, choice.card, "SRIOV_EN")
        if enabled and same(enabled["current"], "1") and not any(each.card is choice.card for each in work.waiting):
            reason = f"the kernel allows {choice.name} only {now['most']}, though the card has SR-IOV on"
            work.refuse_finally(variable, count, reason, "Turn SR-IOV on in the BIOS, or ask for fewer")
        return
    if len(present) != count:
        for each in present:
            reason = f"all functions of {choice.name} would be destroyed, and {each['address']} is in use"
            if each["management"]:
                return work.context.refuse(
                    variable, count, f"{reason}: it carries the management path", f"Keep {len(present)}"
                )
            if each["used_by"] and not work.own["allow_destroy"]:
                remedy = "Free it, or set ib_adapter_allow_destroy_vfs: true"
                return work.context.refuse(variable, count, f"{reason}: {each['used_by']}", remedy)
        cuts = any(each["used_by"] for each in present)
        change = Change(choice.name, "virtual functions", len(present), count, "link down" if cuts else None)
        step = Step(f"give {choice.name} {count} virtual functions", change)
    else:
        lacking = sriov.unassigned(now, prefix)
        idle = [each for each in lacking if not (each["used_by"] or each["management"])]
        if len(idle) < len(lacking):
            work.notices.append(f"Virtual functions of {choice.name} that are in use get their GUIDs at the next boot.")
        if not idle:
            return
        changes = [
            Change(f"{choice.name} function {each['number']}", "guid", each["guid"], sriov.guid(prefix, each["number"]))
            for each in idle
        ]
        step = Step(f"give {len(idle)} virtual functions of {choice.name} their GUIDs", *changes)
    work.makes.append(step)
    work.functions.append(
        {"address": choice.function, "count": count, "prefix": prefix, "allow_destroy": work.own["allow_destroy"]}
    )
