# SPDX-License-Identifier: GPL-3.0-or-later
"""Rows that say which versions go together: the vendor's in vendor.yml, and a site's in `ib_compatibility`."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path
from typing import Any, TypedDict, cast

import yaml

from .._core import values
from .._core.values import Invalid, Parser
from .hardware import ADAPTERS

TESTED, BROKEN = "tested", "broken"
# The three things that must go together, and the keys of a row that speak of each.
PARTS = {"driver": ("stack", "driver"), "adapter": ("adapter", "adapter_firmware"), "switch": ("switch_firmware",)}
PATTERN = re.compile(r"(<=|>=|<|>|)\s*v?([0-9]{1,9}(?:[.-][0-9]{1,9}){0,9})")


class Row(TypedDict):
    """Any item of a list may match. An empty list says nothing."""

    status: str
    stack: list[str]
    driver: list[str]
    adapter: list[str]
    adapter_firmware: list[str]
    switch_firmware: list[str]
    source: str


def _version(value: Any) -> str:
    found = PATTERN.fullmatch(values.text(value))
    if not found:
        raise Invalid("it is not a version", 'Write one such as "28.39.1002", "24.10" or ">=5.1"')
    return found[1] + found[2]


def _versions(value: Any) -> list[str]:
    return [_version(item) for item in values.sequence(value)]


_KEYS: dict[str, Parser[object]] = {
    "status": values.choice(TESTED, BROKEN),
    "stack": values.list_of(values.choice("inbox", "mlnx_ofed", "doca", "ofed")),
    "driver": _versions,
    "adapter": values.list_of(values.choice(*ADAPTERS)),
    "adapter_firmware": _versions,
    "switch_firmware": _versions,
    "source": lambda value: values.optional(values.text)(value) or "ib_compatibility",
}


def parts(row: Row) -> set[str]:
    return {part for part, keys in PARTS.items() if any(row.get(key) for key in keys)}


def _row(value: Any) -> Row:
    given, parsed = values.mapping(_KEYS)(value), {}
    for key, parser in _KEYS.items():
        try:
            parsed[key] = parser(given.get(key))
        except Invalid as error:
            raise Invalid(f"{key} is {given.get(key)!r}, and {error.reason}", error.remedy) from None
    row = cast(Row, parsed)
    if row["driver"] and (not row["stack"] or "inbox" in row["stack"]):
        raise Invalid("driver is the version of a vendor's stack", "Set stack to mlnx_ofed, doca or ofed")
    if len(parts(row)) < (2 if row["status"] == TESTED else 1):
        remedy = "Name a stack, an adapter or its firmware, or a switch_firmware: two of the three if it is tested"
        raise Invalid("it names too little", remedy)
    return row


def parse(value: Any) -> list[Row]:
    found = []
    for number, item in enumerate(values.sequence(value), 1):
        try:
            found.append(_row(item))
        except Invalid as error:
            raise Invalid(f"in row {number}, {error.reason}", error.remedy) from None
    return found


@cache
def vendor() -> list[Row]:
    text = Path(__file__).with_name("vendor.yml").read_text(encoding="utf-8")
    return parse(yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))["rows"])
