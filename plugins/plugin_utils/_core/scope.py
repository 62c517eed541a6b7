# SPDX-License-Identifier: GPL-3.0-or-later
"""Refuse a run that would pass only because its tags, its limit or its groups leave nothing to do."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import yaml

from .._hostlist import fold
from . import roles

Inventory = Mapping[str, Sequence[str]]


def members(inventory: Inventory) -> set[str]:
    return set().union(*(inventory.get(group, ()) for group in roles.GROUPS))


def is_all_there_is(playbooks: Sequence[str]) -> bool:
    """False where ours is one part of the user's playbook. Their tags and limit may be meant for another part."""
    if len(playbooks) != 1:
        return False
    path = Path(playbooks[0]).resolve()
    if playbooks[0].startswith("ibstack.infiniband.") or path.parent in (
        roles.COLLECTION,
        roles.COLLECTION / "playbooks",
    ):
        return True
    with suppress(OSError, yaml.YAMLError):
        return len(yaml.load(path.read_bytes(), yaml.BaseLoader)) == 1
    return False


def why_idle(
    inventory: Inventory, playing: Collection[str], offered: Sequence[str], chosen: Sequence[str]
) -> str | None:
    """`offered` are the playbook's tags, and `chosen` those that the run leaves."""
    ours = members(inventory) & set(playing)
    if not ours:
        return (
            f"--limit leaves {fold(playing)}, and no member of ib_nodes, so nothing would be checked or changed. "
            "Name hosts of that group."
        )
    if offered and not chosen:
        return f"--tags and --skip-tags leave nothing to do. This playbook has the tags {', '.join(offered)}."
    bound = [role for role in map(roles.planners().get, chosen) if role and role.group and not role.checks_others]
    groups = [str(role.group) for role in bound]
    if chosen and len(bound) == len(chosen) and not any(ours & {*inventory.get(each, ())} for each in groups):
        return f"--tags leaves only {', '.join(chosen)}, and no host of this run is in {' or '.join(groups)}."
    return None


def outside(role: str, inventory: Inventory, playing: Collection[str], limited: bool) -> str | None:
    """For a role that works on one group only. --limit may leave that group out of a playbook that has more roles."""
    group = roles.planners()[role].group
    if not group or any(host in playing for host in inventory.get(group, ())) or (limited and inventory.get(group)):
        return None
    return f"the role {role} works on the group {group}, and no host of this play is in it. Add the host to that group."
