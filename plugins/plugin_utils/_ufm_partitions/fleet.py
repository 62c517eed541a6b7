# SPDX-License-Identifier: GPL-3.0-or-later
"""Hold ib_partitions against UFM, once for the run."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, NamedTuple

from ...module_utils._facts.functions import VIRTUAL
from ...module_utils._subnet.ports import NamedPort, of_facts
from ...module_utils._system.errors import Failure
from ...module_utils._ufm_api import partitions as api
from ...module_utils._ufm_api import resources
from ...module_utils._ufm_api.client import Client, Unreachable
from .._core import values
from .._core.context import Cluster
from .._core.inputs import Inputs
from .._core.planning import HostPlanner
from .._core.steps import Change, Plan, Step
from .._hostlist import fold
from .._subnet import partitions, ufm
from .._subnet.members import named_hosts, unknown_names
from .table import Edit, Table

if TYPE_CHECKING:
    from .planner import Settings


class Comparison(NamedTuple):
    """`awaited` hosts have a link that UFM has yet to discover."""

    client: Client
    table: Table
    awaited: list[str]


def ports_of(cluster: Cluster[Settings], host: str) -> list[NamedPort]:
    """Only a guest's virtual functions count. Others are put into partitions by whoever hands them out."""
    seen = cluster.observation(host)
    ports = of_facts(seen["facts"]["devices"]) if seen else []
    return [port for port in ports if port["function"] != VIRTUAL] or ports


def one_ufm(cluster: Cluster[Settings], hosts: list[str]) -> None:
    urls = {cluster.settings(host)["ufm_partitions"]["url"]: host for host in hosts}
    if len(urls) > 1:
        raise Failure(f"ufm_url differs between {fold(urls.values())}. Run each fabric by itself, with --limit.")


def compare(cluster: Cluster[Settings], hosts: list[str]) -> Comparison | None:
    """None if the inventory lists no partition, or is refused."""
    one_ufm(cluster, hosts)
    url = cluster.settings(hosts[0])["ufm_partitions"]["url"]
    # A host outside --limit may list partitions that those in the run do not.
    alike = [*hosts, *(host for host in cluster.hosts if cluster.settings(host)["ufm_partitions"]["url"] == url)]
    listed = {host: cluster.settings(host)["opensm"]["listed"] for host in alike}
    model = max(listed, key=lambda host: len(listed[host]))
    if not listed[model]:
        return None
    names = ("ib_partitions", "ib_partitions_exclusive")
    inputs = Inputs(model, {name: cluster.variable(model, name) for name in names})
    exclusive = inputs.get("ib_partitions_exclusive", values.boolean)
    definitions, faults = partitions.Reading(inputs).whole()
    refusals: list[tuple[str, object, str, str]] = [*unknown_names(cluster, definitions or [])]
    if cluster.members("ib_subnet_managers"):
        reason = "ib_subnet_managers has hosts too, and both would get ib_partitions"
        refusals.append(("ufm_url", url, reason, "Keep one of the two"))
    if differing := _differing(cluster, listed, model, definitions or []):
        reason = f"{fold(differing)} and {model} differ in these partitions, and UFM gets only one version"
        keys = sorted({key for each in differing.values() for key in each})
        refusals.append(("ib_partitions", keys, reason, "Set it for a group that holds every host, such as all"))
    found = None
    if not (inputs.refusals or faults or refusals or cluster.refusals):
        found = _ask(cluster, ufm.connect(hosts[0], cluster.variable), definitions or [], exclusive)
        refusals += found.table.refusals
    for host in hosts if inputs.refusals or faults or refusals else ():
        cluster.refusals[host] += inputs.refusals + faults
        for refusal in refusals:
            cluster.refuse(host, *refusal)
    return None if cluster.refusals else found


def _differing(
    cluster: Cluster[Settings], listed: dict[str, dict[str, str]], model: str, definitions: list[partitions.Partition]
) -> dict[str, list[str]]:
    """By host, the keys for which it has other options, or of which only its own variables make it a member."""
    named = {
        one["pkey"]: named_hosts(one, cluster.inventory) for one in definitions if not (one["keywords"] or one["guids"])
    }
    found = {
        host: [key for key, summary in own.items() if listed[model].get(key) != summary]
        + [key for key in cluster.settings(host)["opensm"]["member_of"] if host not in named.get(key, [host])]
        for host, own in listed.items()
    }
    return {host: keys for host, keys in found.items() if keys}


def _ask(
    cluster: Cluster[Settings], client: Client, definitions: list[partitions.Partition], exclusive: bool
) -> Comparison:
    ports = {host: ports_of(cluster, host) for host in cluster.hosts if cluster.observation(host)}
    seen = [port for each in ports.values() for port in each]

    @functools.cache
    def on_the_fabric() -> set[str]:
        """UFM lists no virtual port among the hosts'. Where it lists no port at all, every link counts."""
        listed = {port["guid"] for port in resources.ports(client, hosts_only=True)}
        linked = [port for port in seen if port["physical_state"] == "LinkUp"]
        return listed | {port["id"] for port in linked if port["function"] == VIRTUAL or not listed}

    table = Table(
        cluster.inventory,
        cluster.hosts,
        {host: [port["id"] for port in each] for host, each in ports.items()},
        lambda host: cluster.settings(host)["opensm"]["guids"],
        on_the_fabric,
        exclusive,
    )
    table.compare(definitions, api.read_all(client))
    active = {port["id"] for port in seen if port["state"] == "ACTIVE"}
    if (table.edits or table.undiscovered) and active and active.isdisjoint(on_the_fabric()):
        raise Failure(f"UFM at {client.url} knows no active port of these hosts. Check that it is their fabric's.")
    linked = [host for host in table.undiscovered if any(port["physical_state"] == "LinkUp" for port in ports[host])]
    return Comparison(client, table, linked)


def shares(cluster: Cluster[Settings], hosts: list[str]) -> dict[str, Plan]:
    try:
        found = compare(cluster, hosts)
    except Failure as error:
        if isinstance(error, Unreachable) and any(_starts_ufm(cluster, host) for host in cluster.members("ib_ufm")):
            notice = "UFM does not run yet, so ib_partitions was not applied. Run again when it answers."
            return dict.fromkeys(hosts, Plan(notices=[notice]))
        for host in hosts:
            cluster.refusals[host].append(str(error))
        return {}
    if not found:
        return {}
    steps = [step(edit, found.table) for edit in found.table.edits]
    steps += [Step(f"wait for UFM to discover {fold(found.awaited)}", kind="keys")] * bool(found.awaited)
    notices = found.table.notices + [f"{api.RESTART}."] * any(
        api.needs_restart(*edit[2:]) for edit in found.table.edits
    )
    return {host: Plan(steps=steps, notices=notices, key_tables=_key_tables(found.table, host)) for host in hosts}


def _starts_ufm(cluster: Cluster[Settings], host: str) -> bool:
    """Whether the role ufm, which comes later in the run, has yet to install or start it."""
    seen = cluster.observation(host)
    if not seen or not seen["facts"]["services"]["ufm"]:
        return bool(seen)
    planner = HostPlanner(host, cluster.settings(host), seen)
    return bool(seen["probes"].get("ufm") and not planner.plan("ufm", final=False) and planner.plans["ufm"]["steps"])


def _key_tables(table: Table, host: str) -> dict[str, dict[str, str]]:
    """One right port passes a host, so a member's ports that are in no partition are left out."""
    guids = table.ports.get(host, [])
    judged = [guid for guid in guids if any(guid in members for members in table.members.values())] or guids
    return {
        guid: {
            key: each[guid]["membership"] if guid in each else "absent" for key, each in table.members.items() if each
        }
        for guid in judged
    }


def step(edit: Edit, table: Table) -> Step:
    subject, old, new = f"UFM's partition {edit.name} ({edit.pkey})", edit.old, edit.new
    if not new:
        return Step(f"delete {subject}", Change(subject, "", "present", "absent", "link down"), kind="keys")
    changes = [] if old else [Change(subject, "", "absent", "present")]
    before, after = dict(old or {}), dict(new)
    for option in ("ipoib", "mtu", "rate_gbps", "sl") if old else ():
        setting = option if option == "ipoib" else f"{option} at UFM's next start"
        changes += [Change(subject, setting, before[option], after[option])] * (before[option] != after[option])
    moves: dict[tuple[str | None, str | None], list[str]] = {}
    had = old["members"] if old else {}
    for guid in sorted(had.keys() | new["members"].keys()):
        was, now = (each[guid]["membership"] if guid in each else None for each in (had, new["members"]))
        if was != now:
            moves.setdefault((was, now), []).append(guid)
    for (was, now), guids in moves.items():
        strangers = [guid for guid in guids if guid not in table.owners]
        named = [fold({table.owners[guid] for guid in guids if guid in table.owners}), *strangers[:3]]
        who = ", ".join(filter(None, named)) + f" and {len(strangers) - 3:,} more" * (len(strangers) > 3)
        changes.append(Change(subject, f"member {who}", was, now, None if now else "link down"))
    return Step(f"{'change' if old else 'make'} {subject}", *changes, kind="keys")
