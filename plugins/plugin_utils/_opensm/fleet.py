# SPDX-License-Identifier: GPL-3.0-or-later
"""What spans hosts: priorities, one configuration for all managers, and the members of partitions."""

from __future__ import annotations

from .._core import published
from .._core.planning import HostPlanner
from .._hostlist import fold, natural
from .._subnet.members import unknown_names
from . import files, likeness, membership
from .kept_partitions import Kept
from .priorities import Priorities
from .roster import Roster
from .settings import GROUP, first_member
from .types import Cluster, Own, Settings, Share


def shares(cluster: Cluster) -> dict[str, Share]:
    managers = sorted(cluster.members(GROUP), key=lambda host: (natural(host), host))
    ufm: Share = {"ufm_hosts": [host for host in cluster.members("ib_ufm") if _brings_ufm(cluster, host)]}
    if not managers:
        holder = first_member(cluster.members)
        _check_partitions(cluster, cluster.settings(holder)["opensm"] if holder else {})
        return dict.fromkeys(cluster.playing, ufm)
    own = {host: cluster.settings(host)["opensm"] for host in managers}
    # The settings of a host outside the run lack the variables of the play.
    model = next((host for host in managers if host in cluster.playing), managers[0])
    definitions = own[model]["partitions"]
    likeness.check_settings(cluster, own, model)
    if _check_partitions(cluster, own[model]):
        return {}

    roster = Roster(cluster, [name for host in managers for name in own[host]["forget"]])
    elsewhere = [host for host in roster.memory["managers"] if roster.is_elsewhere(host)]
    everyone = sorted(managers + elsewhere, key=lambda host: (natural(host), host))
    table = None
    if definitions:
        kept = Kept(roster, managers, definitions, own[model]["exclusive"])
        table = membership.Table(roster, kept, _in_force(roster, managers))
    if model in cluster.playing:
        _refuse_unapplied(roster, own[model], model)
    retiring = [host for host in roster.states if host not in everyone]
    # The package may bring files of its own, so a host that lacks it cannot be compared yet.
    installed = [host for host in managers + retiring if host in roster.probes and roster.probes[host]["installed"]]
    differences = likeness.in_files(roster, installed, own[model])
    priorities = Priorities(roster, own, everyone, own[model]["other_manager"] == "standby")
    own_ports = {host: roster.guids(host) for host in everyone}
    common: Share = {
        "managers": everyone,
        "elsewhere": elsewhere,
        "unseen": [host for host in everyone if host not in roster.observed],
        "heard": {} if roster.states else roster.heard_of(everyone),
        "known": sorted({guid for host in everyone + retiring for guid in roster.guids(host)}),
        "nameless": [host for host in everyone if not own_ports[host]],
        "speeds": sorted(roster.speeds),
        "idle": [host for host in managers if host in roster.probes and not roster.probes[host]["processes"]],
        "rails": max(_rails(cluster.settings(host)) for host in cluster.playing),
        "partitions": table.text() if table else None,
        "waiting": {host: host in roster.observed for host, guids in table.hosts.items() if not guids} if table else {},
        "differences": differences,
        "notices": (table.notices if table else []) + _notices(elsewhere, differences),
        "refusals": table.refusals if table else [],
        "memory": {
            "managers": everyone,
            "hosts": {host: guids for host, guids in {**(table.hosts if table else {}), **own_ports}.items() if guids},
            "partitions": table.memory if table else {},
            "priorities": priorities.memory,
            "defers": priorities.defer,
        },
    }
    found: dict[str, Share] = {}
    for host in cluster.playing:
        # A manager outside the run may lack variables of the play. The host's own still say which keys it needs.
        needed = dict.fromkeys(cluster.settings(host)["opensm"]["member_of"], "any")
        guids = roster.observed.get(host, ()) if table or needed else ()
        found[host] = {
            "expected": {guid: table.expected(guid, host in own) if table else needed for guid in guids},
            "managers": managers,
            **ufm,
        }
        if host in own:
            found[host].update({**common, "priority": priorities.numbers.get(host, 0)})
    return found


def _refuse_unapplied(roster: Roster, own: Own, manager: str) -> None:
    """Only the managers' ib_partitions takes effect."""
    cluster = roster.cluster
    for one in own["partitions"] or ():
        if one["doubt"] and one["pkey"] not in roster.memory["partitions"]:
            cluster.refuse(manager, *one["doubt"])
    for host in cluster.playing:
        listed = cluster.settings(host)["opensm"]["listed"]
        if keys := [key for key, summary in listed.items() if own["listed"].get(key) != summary]:
            has = "has other settings for" if keys[0] in own["listed"] else "does not see"
            reason = f"the subnet manager {manager} {has} these partitions, so they would not be applied"
            remedy = f"Set ib_partitions for a group that holds {GROUP} too, such as all"
            cluster.refuse(host, "ib_partitions", keys, reason, remedy)


def _rails(settings: Settings) -> int:
    named = sum(not each["parent"] and not each["members"] for each in published.interfaces(settings))
    return max(named, settings["ib_health"]["expect"].get("ports", 0) if "ib_health" in settings else 0)


def _brings_ufm(cluster: Cluster, host: str) -> bool:
    """Whether UFM runs there, or this run is to start it. Only a run with the role ufm has its probe."""
    observation = cluster.observation(host) if host in cluster.playing else None
    if not observation or not observation["probes"].get("ufm"):
        return False
    planner = HostPlanner(host, cluster.settings(host), observation)
    planner.plan("ufm", final=False)
    return planner.plans["ufm"].get("brings_manager", False)


def _check_partitions(cluster: Cluster, own: Own) -> bool:
    """Few hosts read every member, and those may be outside the run."""
    faults = own.get("partition_faults", [])
    unknown = unknown_names(cluster, own.get("partitions") or []) if own.get("partitions") else []
    for host in cluster.playing if faults or unknown else ():
        cluster.refusals[host] += faults
        for refusal in unknown:
            cluster.refuse(host, *refusal)
    return bool(faults or unknown)


def _in_force(roster: Roster, managers: list[str]) -> dict[str, dict[str, str]]:
    """The members in the rules of the managers that run or have a file, merged."""
    merged: dict[str, dict[str, str]] = {}
    for host, probe in roster.probes.items():
        if host in managers or probe["state"]:
            text = files.partitions_in_use(probe, roster.system(host))
            if text is not None or probe["processes"]:
                for key, rule in membership.rules_in(text).items():
                    merged.setdefault(key, {}).update(rule["members"])
    return merged


def _notices(elsewhere: list[str], differences: list[tuple[str, str]]) -> list[str]:
    notices = [f"The managers {what}. {remedy}." for what, remedy in differences]
    if elsewhere:
        notices.append(
            f"{fold(elsewhere)}: not in this inventory, and still counted as a subnet manager. "
            "If gone for good, list in opensm_forget_hosts."
        )
    return notices
