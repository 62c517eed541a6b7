# SPDX-License-Identifier: GPL-3.0-or-later
"""The versions, and the cables that are held down on purpose, as the doctor's report shows them."""

from __future__ import annotations

from collections import Counter

from ...module_utils._findings.finding import ERROR, WARNING, count
from .._fabric import held, model
from .._fabric.fleet import Fleet
from .._fabric.versions import VersionRow
from .._hostlist import fold
from .._versions.answer import UNKNOWN, Answer
from .._versions.rows import BROKEN, TESTED
from .document import Report

COLUMNS = (
    "Hosts", "Driver", "Adapter", "Adapter firmware", "Switches", "Model", "Switch firmware", "Answer", "Source",
)  # fmt: skip


def add(report: Report, fleet: Fleet) -> None:
    report["versions"] = fleet.versions
    report["held_down"] = [
        f"{model.link_text(each.link)}: {each.text()}"
        for each in held.shortfalls(*fleet.subnets).values()
        if each.meant
    ]


def overview(report: Report) -> list[str]:
    lines = []
    # A host with several cards counts once, with the worst of their answers.
    answers = {
        host: _answer(row)
        for status in (TESTED, UNKNOWN, BROKEN)
        for row in report["versions"]
        if row["answer"] == status
        for host in row["hosts"]
    }
    if answers:
        tally = Counter(answers.values()).most_common()
        lines.append("Versions: " + ", ".join(f"{answer} on {count(number, 'host')}" for answer, number in tally))
    firmware = Counter(switch.get("firmware") for switch in report["fabric"]["switches"]) if report["fabric"] else None
    if firmware and any(firmware):
        tally_text = ", ".join(f"{version or 'not read'} on {number:,}" for version, number in firmware.most_common(6))
        lines.append(f"Switch firmware: {tally_text}")
    if meant := report["held_down"]:
        lines.append(f"Held down at both ends: at least {count(len(meant), 'cable')}, such as {meant[0]}")
    return lines


def _answer(row: VersionRow) -> str:
    return Answer(row["answer"], tuple(row["about"])).text()


def cells(row: VersionRow) -> tuple[str, list[str]]:
    """The row's severity, and its text under each of COLUMNS."""
    return ERROR if row["answer"] == BROKEN else WARNING if row["odd"] else "", [
        fold(row["hosts"]),
        " ".join(filter(None, (row["stack"], row["driver"]))),
        row["adapter"] or "",
        row["adapter_firmware"] or ("not read" if row["hosts"] else ""),
        fold(row["switches"]),
        row["switch_model"] or "",
        (row["switch_firmware"] or ("not read" if row["switches"] else "")) + " (odd one out)" * row["odd"],
        _answer(row),
        row["source"] or "",
    ]
