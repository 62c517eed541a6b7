# SPDX-License-Identifier: GPL-3.0-or-later
"""The closing summary: a screenful, however many hosts there are."""

from __future__ import annotations

import re
from collections import defaultdict

from ...module_utils._findings.finding import INFO, WARNING, count
from .._hostlist import fold_parts
from .document import Group, Line, Report, groups, headline, overview

MOST_GROUPS, MOST_LINES, MOST_NOTES, MOST_RANGES, MOST_CHARACTERS = 15, 5, 10, 12, 600
# Descriptions are users' text, and must not steer the terminal.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


def summary(report: Report) -> list[tuple[str, str]]:
    """Each line with the severity that colours it, or with "" for none."""
    lines = [(report["verdict"], f"InfiniBand: {headline(report)}")]
    lines += [("", f"  {line}") for line in overview(report) + _pending(report)]
    found = groups(report["findings"])
    for group in found[:MOST_GROUPS]:
        lines += _group(group)
    if len(found) > MOST_GROUPS:
        rest = ", ".join(dict.fromkeys(group.id for group in found[MOST_GROUPS:]))
        lines.append(("", f"And {len(found) - MOST_GROUPS} more: {rest}"))
    return printable(lines)


def left_out(what: str, fix: str) -> list[tuple[str, str]]:
    """What Slurm's topology lacks, or has in the wrong place. The file has all of it."""
    shown = what if len(what) <= MOST_CHARACTERS else what[:MOST_CHARACTERS] + "..."
    return printable([(WARNING, f"topology.conf: {shown}"), ("", f"    fix: {fix}")]) if what else []


def printable(lines: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(severity, _CONTROLS.sub(" ", text)) for severity, text in lines]


def _pending(report: Report) -> list[str]:
    hosts = defaultdict(list)
    for host in report["hosts"]:
        if host["pending"]:
            hosts[", ".join(host["pending"])].append(host["name"])
    return [f"Would change on {host_text(names)}: {roles}" for roles, names in list(hosts.items())[:MOST_LINES]]


def _group(group: Group) -> list[tuple[str, str]]:
    most = MOST_NOTES if group.id == "notice" else MOST_LINES
    lines = [(group.severity, _line(group, line)) for line in group.lines[:most]]
    if len(group.lines) > most:
        lines.append((group.severity, f"    and {len(group.lines) - most:,} more like these"))
    if group.cause and group.severity != INFO:
        lines.append(("", f"    cause: {group.cause}"))
    if group.fix:
        lines.append(("", f"    fix: {group.fix}"))
    return lines


def _line(group: Group, line: Line) -> str:
    evidence = line.evidence if len(line.evidence) <= MOST_CHARACTERS else line.evidence[:MOST_CHARACTERS] + "..."
    label = "note" if group.id == "notice" else f"{group.severity} {group.id}"
    example = f" (on {line.example})" if line.example else ""
    return ": ".join(filter(None, [host_text(line.hosts) or "fabric", label, line.subject, evidence])) + example


def host_text(hosts: list[str]) -> str:
    pieces = ",".join(fold_parts(hosts)).split(",")
    if len(pieces) <= MOST_RANGES:
        return ",".join(pieces)
    text = ",".join(pieces[:MOST_RANGES])
    return f"{text},...{']' if text.count('[') > text.count(']') else ''} ({count(len(set(hosts)), 'host')})"
