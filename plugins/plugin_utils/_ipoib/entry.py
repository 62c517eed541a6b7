# SPDX-License-Identifier: GPL-3.0-or-later
"""One dictionary of `ipoib_interfaces`, whose refusals name its place."""

from __future__ import annotations

from typing import Any

from .._core import values
from .._core.inputs import Inputs
from .._core.values import Parser, T


class Entry:
    def __init__(self, inputs: Inputs, label: str, given: dict[str, Any]) -> None:
        self.inputs, self.label = inputs, label
        self.given = {key: value for key, value in given.items() if not values.is_blank(value)}

    def get(self, key: str, parser: Parser[T]) -> T | Any:
        return self.inputs.check(f"{self.label}.{key}", self.given[key], parser) if key in self.given else None

    def refuse(self, key: str, reason: str, remedy: str) -> None:
        self.inputs.refuse(f"{self.label}.{key}", self.given.get(key), reason, remedy)
