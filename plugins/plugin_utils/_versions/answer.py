# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether a driver, an adapter and a switch were tested together, are known not to work, or are not known."""

from __future__ import annotations

import operator
import re
from collections.abc import Sequence
from typing import NamedTuple

from . import rows
from .rows import BROKEN, PARTS, TESTED, Row

UNKNOWN = "unknown"
WORDS = {TESTED: "tested together", BROKEN: "known not to work", UNKNOWN: "not known"}
_COMPARE = {"": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
# Without its last field, as ofed_info gives it after an install from a repository, a release of MLNX_OFED has so many.
_ENOUGH_FIELDS = 5


class Versions(NamedTuple):
    """Named like the keys of a row. None could not be read."""

    stack: str | None = None
    driver: str | None = None
    adapter: str | None = None
    adapter_firmware: str | None = None
    switch_firmware: str | None = None


class Answer(NamedTuple):
    """`parts` are those of rows.PARTS that the answer is about."""

    status: str
    parts: tuple[str, ...] = ()
    source: str | None = None

    def text(self) -> str:
        partly = self.status == TESTED and len(self.parts) < len(PARTS)
        return WORDS[self.status] + (f" ({' and '.join(self.parts)} only)" if partly else "")


def numbers(version: str) -> tuple[int, ...]:
    return tuple(int(field) for field in re.findall(r"[0-9]{1,18}", version))


def matches(pattern: str, version: str) -> bool:
    """Only the pattern's fields count: 24.10 takes in 24.10-1.1.4.0, and 2.1 not 2.10."""
    wanted = numbers(pattern)
    found = numbers(version)[: len(wanted)]
    if len(found) < len(wanted) and found == wanted[: len(found)]:
        return len(found) >= _ENOUGH_FIELDS and pattern[0].isdigit()
    return bool(_COMPARE[pattern.rstrip("0123456789.-")](found, wanted))


def _fits(row: Row, versions: Versions, key: str) -> bool:
    wanted: list[str] = row[key]  # type: ignore[literal-required]
    value = getattr(versions, key)
    if not wanted or not value:
        return not wanted
    if key.endswith("_firmware"):
        # The first field stands for the chip: 20.43 of a ConnectX-6 is not older than 28.39 of a ConnectX-7.
        wanted = [each for each in wanted if len(numbers(each)) == 1 or numbers(each)[:1] == numbers(value)[:1]]
    return value in wanted if key in ("stack", "adapter") else any(matches(each, value) for each in wanted)


def _answer(row: Row, versions: Versions) -> Answer | None:
    parts = rows.parts(row)
    # What was tested with some switch was tested together. A fault needs all that its row names.
    if row["status"] == TESTED and len(parts) == len(PARTS) and not versions.switch_firmware:
        parts.remove("switch")
    if not all(_fits(row, versions, key) for part in parts for key in PARTS[part]):
        return None
    return Answer(row["status"], tuple(part for part in PARTS if part in parts), row["source"])


def judge(versions: Versions, site: Sequence[Row] = ()) -> Answer:
    """A fault outweighs a test, unless the fault is the vendor's word and the site has tested those very parts."""
    own, vendors = ([found for row in table if (found := _answer(row, versions))] for table in (site, rows.vendor()))
    standing = own + [each for each in vendors if not any(set(each.parts) <= set(mine.parts) for mine in own)]
    return max(standing, key=lambda each: (each.status == BROKEN, len(each.parts)), default=Answer(UNKNOWN))
