# SPDX-License-Identifier: GPL-3.0-or-later
"""A plan is a list of steps. The same list gives the work, `--check`, the verification and the change summary."""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypedDict

if TYPE_CHECKING:
    from ...module_utils._findings.finding import Finding
    from ...module_utils._system.files import File, Wanted
    from ...module_utils._system.steps import Command

# `keys` waits for the partitions' keys to arrive, and `wait` for anything else.
Kind = Literal["packages", "file", "command", "own", "wait", "keys"]
Interruption = Literal["reboot", "driver reload", "manager restart", "link down", "service restart"]
MOST_LINES = 3


class Change(NamedTuple):
    """One line of the change summary, such as ib0 mtu 2044 -> 4092. None is a value that is not there."""

    subject: str
    setting: str
    old: object
    new: object
    interrupts: Interruption | None = None


class Step(str):
    """Its text is for messages, and decisions go by `kind`.

    The action _ib_apply carries out `packages`, `file` and `commands`. A step with none of them is the role's own.
    A step with packages writes its file before them.
    """

    kind: Kind
    changes: tuple[Change, ...]
    packages: Sequence[str] = ()
    file: Wanted | None = None
    commands: Sequence[Command] = ()

    def __new__(cls, text: str, *changes: Change, kind: Kind = "own") -> Step:
        step = super().__new__(cls, text)
        step.kind, step.changes = kind, changes
        return step


class Plan(TypedDict, total=False):
    """A role adds the keys that its tasks read. These are all that the core and the other roles may read."""

    steps: list[Step]
    notices: list[str]
    reboot: list[str]  # Why a reboot is due.
    problem: str  # What no step repairs. The role runs, to fail the host with it.
    stack: str  # The driver stack that the host will have.
    versions: list[str]  # What is known of a new stack with the host's adapters.
    guids: list[str]  # The ports that are to have a subnet manager.
    brings_manager: bool  # A manager that is not opensm's runs here, or is about to.
    elsewhere: list[str]  # The managers that this inventory lacks.
    key_tables: dict[str, dict[str, str]]  # By port, the memberships that UFM is to hand out.
    rekeys: bool  # The keys of the managers change.
    checked: bool  # Whether the node rules have run, and else why not.
    unchecked: str | None
    findings: list[Finding]
    settling: bool  # An error may pass by itself.


def reboot(text: str = "reboot") -> Step:
    return Step(text, Change("host", "", "running", "rebooted", "reboot"))


def install(names: Sequence[str]) -> list[Step]:
    step = Step(f"install {', '.join(names)}", Change("packages", "", None, " ".join(names)), kind="packages")
    step.packages = names
    return [step] if names else []


def run(text: str, change: Change | None, *commands: Command) -> Step:
    """A command with no `change` only waits."""
    step = Step(text, *filter(None, [change]), kind="command" if change else "wait")
    step.commands = [{**command, "step": text} for command in commands]
    return step


def reload_systemd() -> Step:
    return run(
        "reload systemd", Change("systemd", "units", "cached", "read again"), {"argv": ["systemctl", "daemon-reload"]}
    )


def enable(unit: str, offline: bool, **env: str) -> Step:
    argv = ["systemctl", *["--root=/"] * offline, "enable", unit]
    return run(f"enable {unit}", Change(unit, "", "disabled", "enabled"), {"argv": argv, "env": env})


def file(wanted: Wanted, old: File | None) -> Step:
    step = Step(
        f"{'remove' if wanted['content'] is None else 'write'} {wanted['path']}", *_edits(wanted, old), kind="file"
    )
    step.file = wanted
    return step


def _edits(wanted: Wanted, old: File | None) -> list[Change]:
    """A few lines are shown, and more are counted."""
    path, text = wanted["path"], wanted["content"]
    if old is None or text is None:
        return [Change(path, "", "present", "absent") if text is None else Change(path, "", "absent", "present")]
    if old["content"] is None:
        return [Change(path, "", "as found", "rewritten")]
    before, after = old["content"].splitlines(), text.splitlines()
    changes = [Change(path, "mode", old["mode"], wanted["mode"])] if wanted["mode"] not in (None, old["mode"]) else []
    if len(before) + len(after) < 400:
        blocks = difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
        pairs = [(before[i:j], after[k:m]) for tag, i, j, k, m in blocks if tag != "equal"]
        if sum(max(map(len, pair)) for pair in pairs) <= MOST_LINES:
            changes += [Change(path, "", _joined(gone), _joined(come)) for gone, come in pairs]
            return changes or [Change(path, "", "as found", "rewritten")]
    return [*changes, Change(path, "", f"{len(before)} lines", f"{len(after)} lines, rewritten")]


def _joined(lines: list[str]) -> str | None:
    return "; ".join(map(str.strip, lines)) or None
