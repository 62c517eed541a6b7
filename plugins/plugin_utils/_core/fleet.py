# SPDX-License-Identifier: GPL-3.0-or-later
"""What spans hosts: bad input in one list, and each host's share of what the roles work out for the cluster."""

from __future__ import annotations

import dataclasses
import functools
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from . import refusals, roles
from .bulk import without_collector
from .context import Cluster
from .published import Everything
from .store import INFERRED, OBSERVATION, OBSERVED, RESET, RUN, SETTINGS, SHARES, Key, Store
from .variables import infer_settings, plain


class Outcome(NamedTuple):
    """Of a role's `fleet`, for the hosts of one `play`."""

    play: str
    taken: float
    refusal: str


OUTCOMES: Key[dict[str, Outcome]] = Key("fleet")
# The hosts of site.yml, whose later plays hold only those that have work.
EVERYONE: Key[list[str]] = Key("everyone")
WARNED: Key[list[str]] = Key("warned")
# The first name that led to each boot id and ports.
MACHINES: Key[dict[tuple[str | None, ...], str]] = Key("machines")
SITE = "site"


def settings(store: Store, host: str, variables: Mapping[str, Any], wanted: Sequence[str] = ()) -> Everything:
    """Of any member of the inventory."""
    for key in (SETTINGS, INFERRED):
        found = store.find(key, host)
        if found and all(role in found["settings"] for role in wanted):
            return found["settings"]
    found = infer_settings(host, variables["hostvars"], variables["groups"], wanted)
    store.save(INFERRED, host, found)
    return found["settings"]


def bad_input(store: Store, hosts: Sequence[str], selected: Sequence[str]) -> str:
    readings = ((host, store.find(SETTINGS, host)) for host in hosts)
    return _refuse(store, {host: roles.refusals_for(selected, one["refusals"]) for host, one in readings if one})


def aliases(store: Store, hosts: Sequence[str]) -> str:
    """Refuses names that lead to one machine. Each would give it its own addresses, and another would be left out."""
    machines = store.find(MACHINES) or {}
    found: dict[str, list[str]] = {}
    for host in hosts:
        seen, reading = store.find(OBSERVATION, host), store.find(SETTINGS, host)
        # Images in chroots all see the adapter of the machine that builds them.
        if seen and reading and (seen["system"]["systemd"] or reading["settings"]["ib_common"]["activate"]):
            guids = [port["guid"] for device in seen["facts"]["devices"] for port in device["ports"] if port["guid"]]
            first = machines.setdefault((seen["system"]["boot_id"], *guids), host) if guids else host
            if first != host:
                reason = f"{first} and {host} lead to one machine, which has the port GUID {guids[0]}"
                remedy = "Correct it or the names' DNS records, or take one name out of the inventory"
                found[host] = found[first] = [refusals.sentence("ansible_host", refusals.HIDDEN, reason, remedy)]
    store.save(MACHINES, RUN, machines)
    return _refuse(store, found)


def new_warnings(store: Store, hosts: Sequence[str]) -> list[str]:
    """Each once for a host, however many roles and batches look at it."""
    found = {}
    for host in hosts:
        reading = store.find(SETTINGS, host)
        if reading and reading["warnings"] and store.find(WARNED, host) != reading["warnings"]:
            found[host] = reading["warnings"]
            store.save(WARNED, host, found[host])
    return refusals.listing(found).splitlines()


def share(
    store: Store,
    selected: Sequence[str],
    play: str,
    variables: Mapping[str, Any],
    check_mode: bool,
    variable: Callable[[str, str], object],
) -> str:
    """Gives the refusals. A role is asked again only when what it reads is new, and not for each batch."""

    def holds(role: str, last: Outcome | None) -> bool:
        events = (RESET, OBSERVED) if roles.planners()[role].watches else (RESET,)
        return last is not None and last.play == play and not any(store.since(event, last.taken) for event in events)

    spanning = [role for role in selected if roles.planners()[role].fleet]
    if not spanning:
        return ""
    with store.alone():
        outcomes = store.find(OUTCOMES) or {}
        due = [role for role in spanning if not holds(role, outcomes.get(role))]
        if due:
            taken = time.monotonic()
            refused = _ask(store, due, cluster(store, due, variables, check_mode, variable))
            outcomes.update({role: Outcome(play, taken, refused[role]) for role in due})
            store.save(OUTCOMES, RUN, outcomes)
    return "\n".join(filter(None, (outcomes[role].refusal for role in spanning)))


def cluster(
    store: Store,
    wanted: list[str],
    variables: Mapping[str, Any],
    check_mode: bool,
    variable: Callable[[str, str], object],
) -> Cluster[Any]:
    """As the store has it now, with the settings of the `wanted` roles too."""
    playing = store.load(EVERYONE) if "__ib_site" in variables else plain(variables["ansible_play_hosts_all"])
    inventory = plain(variables["groups"])
    hosts = sorted({*playing}.union(*(inventory.get(group, ()) for group in roles.GROUPS)))
    read = functools.cache(lambda host: settings(store, host, variables, wanted))
    seen = functools.lru_cache(maxsize=64)(functools.partial(store.find, OBSERVATION))
    return Cluster(hosts, playing, read, seen, inventory, check_mode, variable)


@without_collector()
def _ask(store: Store, due: list[str], whole: Cluster[Any]) -> dict[str, str]:
    refused, shares, playing = {}, {}, whole.playing
    for role in due:
        own, fleet = dataclasses.replace(whole, refusals=defaultdict(list)), roles.planners()[role].fleet
        shares[role] = fleet(own) if fleet else {}
        refused[role] = _refuse(store, {host: own.refusals.get(host, []) for host in playing})
    for host in playing:
        mine = {role: share[host] for role, share in shares.items() if host in share}
        if mine:
            store.save(SHARES, host, (store.find(SHARES, host) or {}) | mine)
    return refused


def _refuse(store: Store, by_host: Mapping[str, list[str]]) -> str:
    refused = {host: lines for host, lines in by_host.items() if lines}
    for host, lines in refused.items():
        store.fail(host, "refused", " ".join(lines))
    return refusals.listing(refused)
