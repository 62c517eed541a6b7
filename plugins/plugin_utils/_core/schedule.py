# SPDX-License-Identifier: GPL-3.0-or-later
"""Which hosts each later play of site.yml holds. A host with nothing to do there is left out, and so costs no task."""

from __future__ import annotations

import itertools
from typing import NamedTuple

from . import roles
from .context import Play
from .cycle import WORK, Cycle
from .fleet import EVERYONE
from .store import CHANGED, PLANS, Key, Store


class Preflight(NamedTuple):
    selected: list[str]
    check_mode: bool
    taken: float


PREFLIGHT: Key[Preflight] = Key("preflight")


def hosts(store: Store, play: Play) -> list[str]:
    """With one idle host at the end, since Ansible stops the whole playbook when all hosts of a play fail."""
    everyone = store.find(EVERYONE) or []
    busy = dict.fromkeys(host for host in everyone if work(store, host, play))
    return [*busy, *itertools.islice((host for host in everyone if host not in busy), 1)] if busy else []


def work(store: Store, host: str, play: Play) -> list[str]:
    preflight = store.find(PREFLIGHT)
    if preflight is None:
        return []
    if play != "health" or preflight.check_mode:
        return Cycle(store, preflight.check_mode).work(host, play)
    checks = [role for role in preflight.selected if roles.planners()[role].play == play]
    if store.since(CHANGED, preflight.taken) or bool(store.find(WORK, host)):
        return checks
    return [role for role in checks if (store.find(PLANS, host) or {}).get(role, {}).get("settling")]


def turns(store: Store, host: str, play: Play) -> list[list[str]]:
    """Each role to apply, behind those that went before it on this host.

    Ansible merges equal includes of all hosts in the order in which it first sees them. Bare names would let a host
    that needs only a later role put that role first for all.
    """
    plans = store.find(PLANS, host) or {}
    due = list(
        itertools.dropwhile(
            lambda role: not (plans[role]["steps"] or plans[role].get("settling")), work(store, host, play)
        )
    )
    return [due[: count + 1] for count in range(len(due))]
