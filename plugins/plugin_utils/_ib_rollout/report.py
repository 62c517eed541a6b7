# SPDX-License-Identifier: GPL-3.0-or-later
"""What a rollout tells its user. Hosts with the same story share a line."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from .._hostlist import fold
from .types import Outcome, Schedule

LONGEST_REASON = 400


def _grouped(stories: Iterable[tuple[str, str]]) -> list[str]:
    hosts = defaultdict(list)
    for host, story in stories:
        hosts[story].append(host)
    return [f"{fold(names)}: {story}" for story, names in hosts.items()]


def plan(schedule: Schedule, steps: Mapping[str, list[str]], versions: Iterable[tuple[str, str]] = ()) -> str:
    if not schedule["batches"]:
        return "No host that answered needs a change."
    lines = [f"To change ({len(steps)}):"]
    lines += [f"  {line}" for line in _grouped((host, "; ".join(each)) for host, each in steps.items())]
    lines += [f"Versions of {line}" for line in _grouped(versions)]
    for number, batch in enumerate(schedule["batches"], 1):
        lines.append(f"Batch {number}: {fold(batch)}" + (" (canary)" if batch[0] in schedule["canaries"] else ""))
    if schedule["need_consent"]:
        lines.append(
            f"ib_reboot is false, so {fold(schedule['need_consent'])} would stay drained, waiting for a reboot."
        )
    return "\n".join(lines)


def failure(task: str, result: Mapping[str, Any]) -> str:
    """One line on a failed task. A command's own words say more than "non-zero return code"."""
    result = next((item for item in result.get("results", ()) if isinstance(item, dict) and item.get("failed")), result)
    message = result.get("stderr") or result.get("msg") or result.get("censored") or "no message"
    return " ".join(f"{task.rpartition(' : ')[2]}: {message}".split())[:LONGEST_REASON]


def verdict(outcome: Outcome) -> str:
    if outcome["kind"] == "held":
        return f"The host was not touched: {outcome['reason']}."
    return f"The host failed, and is not resumed. {outcome['reason']}"


def summary(schedule: Schedule, outcomes: Mapping[str, Outcome | None]) -> str:
    def having(kind: str) -> dict[str, str]:
        return {host: each["reason"] for host, each in outcomes.items() if each and each["kind"] == kind}

    done, failed, held = having("done"), having("failed"), having("held")
    waiting = [host for host, each in outcomes.items() if not each]
    if schedule["stopped"]:
        lines = [f"The rollout stopped: {schedule['stopped']}."]
    elif schedule["check_mode"]:
        lines = ["Check mode: no host was drained or changed."]
    elif failed or held or waiting or schedule["unreachable"]:
        lines = ["The rollout ran to its end, but not every host is done."]
    else:
        lines = ["The rollout is complete."]
    for title, hosts in [
        ("Upgraded", list(done)),
        ("Needed no change", schedule["current"]),
        ("Not started", waiting),
        ("Unreachable", schedule["unreachable"]),
    ]:
        lines += [f"  {title} ({len(hosts)}): {fold(hosts)}"] if hosts else []
    for title, reasons in [("Failed", failed), ("Not touched", held), ("Left drained as it was", done)]:
        lines += [f"  {title}: {line}" for line in _grouped(each for each in reasons.items() if each[1])]
    if not schedule["check_mode"] and (failed or held or waiting):
        lines.append("Fix the cause, and run the same command again: it goes on from here.")
    return "\n".join(lines)
