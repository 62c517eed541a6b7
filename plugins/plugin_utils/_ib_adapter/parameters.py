# SPDX-License-Identifier: GPL-3.0-or-later
"""Port types and other parameters, held against the values that the card will load next."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from ...module_utils._facts.attributes import integer
from ...module_utils._ib_adapter.types import ETHERNET, INFINIBAND
from .._core.steps import Change, Step
from .settings import ALL
from .work import Choice, Waiting, Work, label

if TYPE_CHECKING:
    from ...module_utils._ib_adapter.types import Card, Parameter, Port

PORT_TYPE, SETTINGS = "ib_adapter_port_type", "ib_adapter_settings"
LINK_TYPES = {INFINIBAND: "1", ETHERNET: "2"}


class Wish(NamedTuple):
    """`variable` and `given` are the user's words for it."""

    choice: Choice
    name: str
    value: str
    variable: str
    given: object


def same(shown: str | None, wanted: str) -> bool:
    """mstconfig shows IB(1) for a value that it takes as either."""
    forms = re.findall(r"[^()]+", shown or "")
    return any(
        form.lower() == wanted.lower() or (integer(form) is not None and integer(form) == integer(wanted))
        for form in forms
    )


def number(shown: str | None) -> int:
    return integer(re.findall(r"[^()]+", shown or "0")[-1]) or 0


def parameter_of(work: Work, card: Card, name: str) -> Parameter | None:
    read = work.probe["configuration"].get(card["address"])
    return read["parameters"].get(name) if read else None


def port_types(work: Work) -> list[Port]:
    """Gives the ports that are InfiniBand once the plan has been loaded."""
    kinds = [(port, port["type"]) for card in work.probe["cards"] for port in card["ports"]]
    for choice, kind in work.chosen(PORT_TYPE, work.own["port_types"]):
        if _set_type(work, choice, kind):
            kinds = [(port, kind if port is choice.port else was) for port, was in kinds]
    return [port for port, kind in kinds if kind == INFINIBAND]


def _set_type(work: Work, choice: Choice, kind: str) -> bool:
    card, port = choice.card, choice.port
    wish = Wish(choice, f"LINK_TYPE_P{port['number']}", LINK_TYPES[kind], label(PORT_TYPE, choice), kind)
    read = work.probe["configuration"].get(card["address"])
    differs, lacking = port["type"] != kind, bool(read and not read["obstacle"] and wish.name not in read["parameters"])
    if differs and not choice.named and port["type"] == ETHERNET and (lacking or port["management"] or port["used_by"]):
        if not lacking:
            use = "it carries the management path" if port["management"] else port["used_by"]
            work.notices.append(f"{choice.name} stays Ethernet, since {use} and {PORT_TYPE} does not name it.")
        return False
    if differs and port["management"]:
        reason = f"{choice.name} carries the management path, and the host would be cut off"
        work.context.refuse(wish.variable, kind, reason, "Name only the other ports, or manage the host over another")
    elif differs and port["manager"]:
        work.context.refuse(wish.variable, kind, f"a subnet manager runs on {choice.name}", "Move the manager first")
    elif differs and (lacking or not card["numbered"]):
        reason = f"{choice.name} cannot be switched: its card has no {wish.name}"
        reason = reason if lacking else f"in this guest it cannot be told which port of its card {choice.name} is"
        work.context.refuse(
            wish.variable, kind, reason, "Name only ports that can be both, on the host that has the card"
        )
    elif not differs and read and read["obstacle"]:
        work.notices.append(
            f"The type of {choice.name} at its next start was not checked: {read['obstacle']['reason']}."
        )
    elif not lacking and card["numbered"]:
        _compare(work, wish, loaded=not differs)
    return True


def settings(work: Work, infiniband: list[Port]) -> dict[tuple[str, str], Wish]:
    """By card and name. Those for all cards leave out what is Ethernet, and cards that carry the management path."""
    given = work.own["parameters"]
    wishes: dict[tuple[str, str], Wish] = {}
    for choice, own in work.chosen(SETTINGS, {key: each for key, each in given.items() if key != ALL}):
        for name, value in own.items():
            wish = Wish(choice, name, value, f"{SETTINGS}.{choice.key}.{name}", value)
            if wishes.setdefault((choice.card["address"], name), wish).value != value:
                reason = f"{wishes[choice.card['address'], name].variable} is on the same card"
                work.context.refuse(wish.variable, value, reason, "Keep one of the two")
    cards = [
        card for card in work.probe["cards"] if not card["bridge"] and any(port in infiniband for port in card["ports"])
    ]
    for name, value in given.get(ALL, {}).items():
        fitting = [
            card for card in cards if (ports := _touched(card, name)) and all(port in infiniband for port in ports)
        ]
        if not fitting:
            remedy = f"Name the card, as in {{mlx5_0: {{{name}: {value}}}}}"
            work.refuse_finally(
                f"{SETTINGS}.{name}", value, "on this host it would touch no port but Ethernet ones", remedy
            )
        for card in cards:
            choice = Choice(card, card["ports"][0], card["address"], ALL)
            if card in fitting:
                wishes.setdefault((card["address"], name), Wish(choice, name, value, f"{SETTINGS}.{name}", value))
            elif fitting and _touched(card, name) and (card["address"], name) not in wishes:
                work.notices.append(f"{name} is left alone on {card['name']}, where it would touch an Ethernet port.")
    return wishes


def _touched(card: Card, name: str) -> list[Port]:
    """The name of a port's parameter ends in its number."""
    own = re.search(r"_P([1-8])(\[|$)", name)
    return [port for port in card["ports"] if not own or port["number"] == int(own[1])]


def apply(work: Work, wish: Wish) -> None:
    card = wish.choice.card
    now = parameter_of(work, card, wish.name)
    if now and not same(now["next_boot"], wish.value) and any(port["management"] for port in _touched(card, wish.name)):
        reason = f"{wish.name} would change {card['name']}, whose card carries the management path"
        work.context.refuse(
            wish.variable, wish.given, reason, "Name only the other cards, or manage the host over another"
        )
    else:
        _compare(work, wish, loaded=None)


def _compare(work: Work, wish: Wish, loaded: bool | None) -> None:
    """`loaded` says whether the card runs with the value, where the kernel shows that."""
    card, context = wish.choice.card, work.context
    read, now = work.probe["configuration"].get(card["address"]), parameter_of(work, card, wish.name)
    work.needs_tools = True
    if not read:
        work.waiting += [Waiting(card, wish.name, wish.value)] * (loaded is False)
    elif read["obstacle"]:
        # The flash that is to be finished keeps the card locked.
        if card["address"] not in work.probe["state"]["flashing"] or not work.burns:
            work.blocked(wish.variable, wish.given, read["obstacle"])
    elif now is None:
        if not any(each.card is card and each.setting == "firmware" for each in work.waiting):
            remedy = "See `mstconfig -d ADDRESS query`. Some appear only after another, such as ADVANCED_PCI_SETTINGS"
            context.refuse(wish.variable, wish.given, f"{card['name']} has no parameter {wish.name}", remedy)
        else:
            work.notices.append(f"{card['name']} has no parameter {wish.name}, unless its new firmware brings it.")
    elif same(now["next_boot"], wish.value):
        if loaded is None:
            set_now = work.probe["state"]["set_in"].get(card["address"]) == context.system["boot_id"]
            loaded = same(now["current"], wish.value) if now["current"] else not set_now
        work.waiting += [Waiting(card, wish.name, wish.value)] * (not loaded)
    elif now["read_only"] or now["next_boot"].startswith("Array"):
        reason = f"{wish.name} is {'read-only' if now['read_only'] else 'an array'} on {card['name']}"
        context.refuse(
            wish.variable, wish.given, reason, "Take it out" if now["read_only"] else f"Write {wish.name}[0]"
        )
    elif context.facts["management"]["at_risk"] is None:
        reason = f"the management path could not be traced, and may lead through {card['name']}"
        context.refuse(
            "ib_management_address", context.common["management_address"], reason, "Give the host's own address"
        )
    else:
        work.parameters.setdefault(card["address"], {})[wish.name] = wish.value
        shown = {"1": "IB(1)", "2": "ETH(2)"}[wish.value] if loaded is not None else wish.value
        change = Change(card["name"], f"{wish.name} at the next start", now["next_boot"], shown)
        work.stores.append(Step(f"set {wish.name}={wish.value} on {card['name']}", change))
        loaded = same(now["current"], wish.value) if loaded is None else loaded
        work.waiting += [Waiting(card, wish.name, wish.value)] * (not loaded)
