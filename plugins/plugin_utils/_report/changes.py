# SPDX-License-Identifier: GPL-3.0-or-later
"""What a run changed, or under --check would change: one line a change, with identical hosts folded."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, TypedDict, cast

from ...module_utils._system.errors import Failure
from ...module_utils._system.state import Stored
from .._core import refusals, roles, values
from .._core.steps import Change
from .._core.store import DONE, PLANS, Store
from .._core.variables import plain
from .._hostlist import fold, natural

KIND = "ibstack.infiniband changes"
# Values that differ from host to host, such as addresses, are shown for this many. The file has all.
MOST_VARIANTS = 4


class Entry(TypedDict):
    hosts: list[str]
    role: str
    subject: str
    setting: str
    old: object
    new: object
    interrupts: str | None


class Changes(TypedDict):
    """`unconfirmed` has, by role, the hosts that failed with steps left. They may have taken some of those."""

    kind: str
    time: str
    check_mode: bool
    changes: list[Entry]
    unconfirmed: dict[str, list[str]]


def destination(variables: Mapping[str, Any], expand: Callable[[Any], Any]) -> str | None:
    """`ib_changes_file`. It is checked before the first change, since its content could not be had again."""
    given = plain(expand(variables["ib_changes_file"])) if "ib_changes_file" in variables else None
    try:
        path = values.optional(values.place)(given)
        parent = os.path.dirname(path or "/")
        while not os.path.lexists(parent):
            parent = os.path.dirname(parent)
        if path and (os.path.isdir(path) or not os.path.isdir(parent) or not os.access(parent, os.W_OK)):
            raise values.Invalid("no file can be written there", "Name a file in a directory that you can write to")
    except values.Invalid as error:
        raise Failure(refusals.sentence("ib_changes_file", given, error.reason, error.remedy)) from None
    return path


def collect(store: Store, hosts: Mapping[str, bool], check_mode: bool, time: str) -> Changes:
    """`hosts` says of each whether it failed in a task."""
    alike: dict[tuple[str, Change], list[str]] = defaultdict(list)
    unconfirmed = defaultdict(list)
    for host in sorted(hosts, key=natural):
        plans = store.find(PLANS, host) or {}
        left = {role: plans[role]["steps"] for role in roles.site() if role in plans and plans[role]["steps"]}
        planned = {role: [change for step in steps for change in step.changes] for role, steps in left.items()}
        done = store.find(DONE, host)
        for role, found in (planned if check_mode and not hosts[host] else done or {}).items():
            for change in dict.fromkeys(found):
                alike[role, change].append(host)
        if hosts[host] and left and done is not None:
            unconfirmed[next(iter(left))].append(host)
    order = sorted(alike, key=lambda key: (not key[1].interrupts, roles.site().index(key[0])))
    entries = [cast(Entry, {"hosts": alike[role, change], "role": role, **change._asdict()}) for role, change in order]
    return Changes(kind=KIND, time=time, check_mode=check_mode, changes=entries, unconfirmed=dict(unconfirmed))


def text(changes: Changes) -> str:
    return Stored("", Changes).text(changes)


def lines(changes: Changes) -> list[tuple[str, str]]:
    """Each with the severity that colours it. They come in the order of `changes`, so interruptions first."""
    same: dict[tuple[str, str, str | None], list[Entry]] = defaultdict(list)
    for entry in changes["changes"]:
        same[entry["subject"], entry["setting"], entry["interrupts"]].append(entry)
    heading = "Would change" if changes["check_mode"] else "Changed"
    found = [
        ("", f"{heading}:" if same else f"{heading}: nothing{' that is confirmed' * bool(changes['unconfirmed'])}")
    ]
    for (subject, setting, interrupts), entries in same.items():
        what = " ".join(filter(None, (subject, setting)))
        rows = [f"{fold(one['hosts'])} {what} {_shown(one['old'])} -> {_shown(one['new'])}" for one in entries]
        if len(rows) > 2 * MOST_VARIANTS:
            rest = fold(host for one in entries[MOST_VARIANTS:] for host in one["hosts"])
            rows[MOST_VARIANTS:] = [
                f"{rest} {what}: {len(rows) - MOST_VARIANTS:,} more like these, see ib_changes_file"
            ]
        found += [("warning", f"! {row} ({interrupts})") if interrupts else ("", f"  {row}") for row in rows]
    for role, hosts in changes["unconfirmed"].items():
        found.append(("error", f"  {fold(hosts)} failed with steps of {role} left: what those changed is not listed"))
    return found


def _shown(value: object) -> object:
    return "none" if value is None else value
