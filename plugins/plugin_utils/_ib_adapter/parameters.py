# SPDX-License-Identifier: GPL-3.0-or-later
"""Port types and other parameters, held against the values that the card will load next."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from ...module_utils._facts.attributes import integer
from ...module_utils._ib_adapter.types import ETHERNET, INFINIBAND
from ...module_utils._system.errors import Objection
from .._core.steps import Change, Step
from .settings import ALL
from .work import Choice, Waiting, Work, label, untouchable

if TYPE_CHECKING:
    from ...module_utils._ib_adapter.types import Card, Parameter, Port

PORT_TYPE, SETTINGS = "ib_adapter_port_type", "ib_adapter_settings"
LINK_TYPES = {INFINIBAND: "1", ETHERNET: "2"}
BOOLEANS = {"True": "1", "False": "0"}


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
    word = re.findall(r"[^()]+", shown or "0")[-1]
    return integer(BOOLEANS.get(word, word)) or 0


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
    if differs and not choice.named and port["type"] == ETHERNET and (lacking or _ethernet_stays(work, choice)):
        return False
    if objection := _against_a_switch(work, choice, differs, lacking):
        work.context.refuse(wish.variable, kind, *objection)
    elif not differs and read and read["obstacle"]:
        why = read["obstacle"]["reason"]
        work.notices.append(f"The type of {choice.name} at its next start was not checked: {why}.")
    elif not lacking and _is_numbered(work, card):
        _compare(work, wish, loaded=not differs)
    return True


def _ethernet_stays(work: Work, choice: Choice) -> bool:
    """Beside InfiniBand ports, an Ethernet port is meant to be one, though it may not be configured yet."""
    mixed = any(
        port["type"] == INFINIBAND for card in work.probe["cards"] if not card["bridge"] for port in card["ports"]
    )
    why = "it carries the management path" if choice.port["management"] else choice.port["used_by"]
    why = why or ("the host has InfiniBand ports" if mixed else None)
    work.notices += [f"{choice.name} stays Ethernet, since {why} and {PORT_TYPE} does not name it."] * bool(why)
    return bool(why)


def _is_numbered(work: Work, card: Card) -> bool:
    """A guest's addresses tell which port is which only where it sees the card whole, in one slot."""
    numbers = {port["number"] for port in card["ports"]}
    whole = len(numbers) == len(card["ports"]) and (2 in numbers or not parameter_of(work, card, "LINK_TYPE_P2"))
    return card["in_a_slot"] or whole


def _against_a_switch(work: Work, choice: Choice, differs: bool, lacking: bool) -> Objection | None:
    port, name = choice.port, choice.name
    if choice.key in port["interfaces"] and choice.key not in port["devices"]:
        reason = "an interface's name passes to another port when this one changes its type"
        return Objection(reason, f'Name it "{choice.function}", or {name}')
    if not differs:
        return None
    if port["management"]:
        reason = f"{name} carries the management path, and the host would be cut off"
        return Objection(reason, "Name only the other ports, or manage the host over another")
    if port["manager"]:
        return Objection(f"a subnet manager runs on {name}", "Move the manager first")
    if lacking:
        return Objection(f"{name} cannot be switched: its card has no LINK_TYPE_P{port['number']}", "Take it out")
    if not _is_numbered(work, choice.card):
        return Objection(
            f"in this guest it cannot be told which port of its card {name} is", "Set it on the hypervisor"
        )
    return None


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
        card
        for card in work.probe["cards"]
        if not untouchable(card) and any(port in infiniband for port in card["ports"])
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
    elif wish.value in BOOLEANS and not now["next_boot"].lower().startswith(("true(", "false(")):
        reason = f"{wish.name} is not true or false: {card['name']} has {now['next_boot']}"
        context.refuse(wish.variable, wish.given, reason, "Give its number, or mstconfig's word in quotes")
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
        work.parameters.setdefault(card["address"], {})[wish.name] = BOOLEANS.get(wish.value, wish.value)
        shown = {"1": "IB(1)", "2": "ETH(2)"}[wish.value] if loaded is not None else wish.value
        change = Change(card["name"], f"{wish.name} at the next start", now["next_boot"], shown)
        work.stores.append(Step(f"set {wish.name}={wish.value} on {card['name']}", change))
        loaded = same(now["current"], wish.value) if loaded is None else loaded
        work.waiting += [Waiting(card, wish.name, wish.value)] * (not loaded)
