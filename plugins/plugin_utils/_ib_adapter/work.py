# SPDX-License-Identifier: GPL-3.0-or-later
"""What the parts of the planner work on, and add to."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from .._core.media import Staged
from .._core.steps import Step
from .settings import ALL
from .types import Context

if TYPE_CHECKING:
    from ...module_utils._ib_adapter.types import Burn, Card, Functions, Obstacle, Port

T = TypeVar("T")


class Choice(NamedTuple):
    """A port that a variable covers. `key` is how the variable names it, and `function` the one that it means."""

    card: Card
    port: Port
    function: str
    key: str

    @property
    def named(self) -> bool:
        return self.key != ALL

    @property
    def name(self) -> str:
        shared = self.port["functions"][0] in (
            each["functions"][0] for each in self.card["ports"] if each is not self.port
        )
        return (self.port["devices"] or self.port["functions"])[0] + f"/{self.port['within']}" * shared


class Waiting(NamedTuple):
    """What a card holds, or is about to, and has not loaded."""

    card: Card
    setting: str
    value: str

    @property
    def key(self) -> str:
        return f"{self.card['address']} {self.setting} {self.value}"

    def __str__(self) -> str:
        return f"{self.card['name']} has yet to load {self.setting} {self.value}"


@dataclass
class Work:
    context: Context
    notices: list[str] = field(default_factory=list)
    needs_tools: bool = False
    stage: list[Staged] = field(default_factory=list)
    burns: list[Burn] = field(default_factory=list)
    parameters: dict[str, dict[str, str]] = field(default_factory=dict)
    stores: list[Step] = field(default_factory=list)
    waiting: list[Waiting] = field(default_factory=list)
    boot: list[Step] = field(default_factory=list)
    functions: list[Functions] = field(default_factory=list)
    makes: list[Step] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.own, self.probe = self.context.settings["ib_adapter"], self.context.probe

    def refuse_finally(self, variable: str, value: object, reason: str, remedy: str) -> None:
        """For what the driver, or the tools that come with it, may yet change."""
        if self.context.final:
            self.context.refuse(variable, value, reason, remedy)

    def blocked(self, variable: str, value: object, obstacle: Obstacle) -> None:
        refuse = self.context.refuse if obstacle["lasting"] else self.refuse_finally
        refuse(variable, value, obstacle["reason"], obstacle["remedy"])

    def chosen(self, variable: str, given: Mapping[str, T]) -> list[tuple[Choice, T]]:
        """A port's own entry goes before `all`, which covers no NVSwitch bridge."""
        ports = [(card, port) for card in self.probe["cards"] for port in card["ports"]]
        found: dict[tuple[str, int], tuple[Choice, T]] = {}
        for key, value in given.items():
            meant = [Choice(card, port, each, key) for card, port in ports if (each := _meant(key, port))]
            if key != ALL and not meant:
                there = ", ".join(
                    f"{Choice(card, port, '', ALL).name} at {port['functions'][0]}" for card, port in ports
                )
                reason = f"the host has no such port; it has {there or 'no adapter'}"
                self.refuse_finally(
                    f"{variable}.{key}", value, reason, "Name it by its PCI address, which never changes"
                )
            for choice in meant:
                other = found.setdefault((choice.function, choice.port["within"]), (choice, value))
                if choice.card["bridge"]:
                    reason = f"{choice.name} manages the NVLink switches, and is never changed"
                    self.context.refuse(f"{variable}.{key}", value, reason, "Take it out")
                elif other[1] != value:
                    self.context.refuse(
                        f"{variable}.{key}", value, f"{other[0].key} is the same port", "Keep one of the two"
                    )
        named = [choice.port for choice, _value in found.values()]
        rest = [(card, port) for card, port in ports if ALL in given and port not in named]
        pairs = [*found.values(), *((Choice(card, port, port["functions"][0], ALL), given[ALL]) for card, port in rest)]
        return [pair for pair in pairs if not pair[0].card["bridge"]]


def _meant(key: str, port: Port) -> str | None:
    name, _slash, number = key.partition("/")
    if key == ALL or (number and int(number) != port["within"]):
        return None
    if name in port["functions"]:
        return name
    # udev's name of a device follows its type: ibp59s0f0 becomes rocep59s0f0.
    devices = [re.sub(r"^(ib|roce)(?=[Ppos][0-9])", "", each) for each in (name, *port["devices"])]
    if devices[0] in devices[1:]:
        return port["functions"][min(devices[1:].index(devices[0]), len(port["functions"]) - 1)]
    return port["functions"][0] if name in port["interfaces"] else None


def label(variable: str, choice: Choice) -> str:
    return f"{variable}.{choice.key}" if choice.named else variable
