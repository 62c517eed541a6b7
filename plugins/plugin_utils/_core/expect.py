# SPDX-License-Identifier: GPL-3.0-or-later
"""Read `ib_health_expect`."""

from __future__ import annotations

import re
from typing import Any, TypedDict, cast

from . import values

MOST_PORTS = 1024


class Declared(TypedDict, total=False):
    ports: int
    counted: bool
    rate_gbps: float
    width: int


def _rate(value: Any) -> float:
    return values.number()(re.sub(r"(?i)\s*G(b(ps|/s|/sec)?)?\s*$", "", str(value)))


def _width(value: Any) -> int:
    return values.integer(1, 12)(str(value).strip().lower().strip("x"))


PARSERS: dict[str, values.Parser[Any]] = {"ports": values.integer(0, MOST_PORTS), "rate_gbps": _rate, "width": _width}


def parse(value: Any) -> Declared:
    found: dict[str, Any] = {}
    for key, item in values.mapping(PARSERS)(value).items():
        if not values.is_blank(item):
            try:
                found[key] = PARSERS[key](item)
            except values.Invalid as error:
                raise values.Invalid(f"for {key}, {error.reason}", error.remedy) from None
    return cast(Declared, {**found, "counted": "ports" in found})
