# SPDX-License-Identifier: GPL-3.0-or-later
"""One host's plan: what its cards are to hold, then how they load it, then the virtual functions."""

from __future__ import annotations

from .._core import steps
from .._core.steps import Change, Step
from . import activation, firmware, functions, parameters
from .types import Context, Plan
from .work import Work

TOOLS = ["mstflint"]


def make(context: Context) -> Plan:
    if not context.common["activate"]:
        return _for_an_image(context)
    work = Work(context)
    if not work.probe["cards"]:
        reason = "the host has no physical adapter that mstflint knows"
        for key, variable in (("port_types", "port_type"), ("firmware", "firmware")):
            if value := dict(work.own)[key]:
                work.refuse_finally(f"ib_adapter_{variable}", value, reason, "Set it only on hosts that have one")
    firmware.plan(work)
    infiniband = parameters.port_types(work)
    wishes, ports = parameters.settings(work, infiniband), functions.chosen(work, infiniband)
    functions.make_room(work, ports, wishes)
    for wish in wishes.values():
        parameters.apply(work, wish)
    functions.plan(work, ports)
    context.refusals[:] = dict.fromkeys(context.refusals)

    installs = steps.install(TOOLS if work.needs_tools and not work.probe["tools"] else [])
    work.notices += ["The cards' parameters can be compared only once mstflint is installed."] * bool(
        installs and (wishes or work.own["port_types"])
    )
    how = activation.choose(work)
    cards = list({each.card["address"]: each.card for each in work.waiting}.values())
    resets = [
        Step(f"reset {card['name']}", Change(card["name"], "", "running", "reset", "driver reload")) for card in cards
    ]
    loads = {"reset": resets, "reboot": [steps.reboot("reboot for the adapters")], None: []}[how]
    parts = {"store": work.stores, "load": loads, "functions": work.makes}
    return {
        "steps": [*installs, *work.stores, *work.boot, *loads, *work.makes],
        "notices": list(dict.fromkeys(work.notices)),
        "reboot": list(dict.fromkeys(map(str, work.waiting))),
        "installs": bool(installs),
        "stage": work.stage,
        "said": {part: list(map(str, found)) for part, found in parts.items()},
        "activation": how,
        "reboot_timeout": context.settings["ofed"]["reboot_timeout"],
        "orders": {
            "burns": work.burns,
            "parameters": work.parameters,
            "waiting": [each.key for each in work.waiting],
            "resets": [card["address"] for card in cards],
            "returning": [port["functions"][0] for card in cards for port in card["ports"] if port["devices"]],
            "functions": work.functions,
            "management_address": context.common["management_address"],
        },
    }


def _for_an_image(context: Context) -> Plan:
    """A chroot sees the cards of the machine that builds it."""
    own = context.settings["ib_adapter"]
    needed = own["port_types"] or own["parameters"] or (own["firmware"] and own["allow_flash"])
    installs = steps.install(TOOLS if needed and not {"mstflint", "mft"} & set(context.packages) else [])
    return {
        "steps": installs,
        "notices": ["No adapter was read or changed, since ib_activate is false. Run the role on the live host."],
        "installs": bool(installs),
        "stage": [],
        "said": {"store": [], "load": [], "functions": []},
        "activation": None,
    }
