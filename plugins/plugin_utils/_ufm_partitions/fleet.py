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
from ...module_utils._ufm_api.client import Client, Unavailable
from .._core import values
from .._core.context import Cluster
from .._core.inputs import Inputs
from .._core.steps import Change, Plan, Step
from .._hostlist import fold
from .._subnet import partitions, ufm
from .._subnet.members import unknown_names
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
    listed = {host: cluster.settings(host)["opensm"]["listed"] for host in hosts}
    model = max(hosts, key=lambda host: len(listed[host]))
    if not listed[model]:
        return None
    one_ufm(cluster, hosts)
    names = ("ib_partitions", "ib_partitions_exclusive")
    inputs = Inputs(model, {name: cluster.variable(model, name) for name in names})
    exclusive = inputs.get("ib_partitions_exclusive", values.boolean)
    definitions, faults = partitions.Reading(inputs).whole()
    refusals: list[tuple[str, object, str, str]] = [*unknown_names(cluster, definitions or [])]
    if cluster.members("ib_subnet_managers"):
        reason = "ib_subnet_managers has hosts too, and both would get ib_partitions"
        refusals.append(("ufm_url", cluster.settings(model)["ufm_partitions"]["url"], reason, "Keep one of the two"))
    for host in hosts:
        if keys := [key for key, summary in listed[host].items() if listed[model].get(key) != summary]:
            reason = f"{model} has other settings for these partitions, or none, and UFM gets only one version"
            cluster.refuse(host, "ib_partitions", keys, reason, "Set it for a group that holds every host, such as all")
    found = None
    if not (inputs.refusals or faults or refusals or cluster.refusals):
        found = _ask(cluster, ufm.connect(model, cluster.variable), definitions or [], exclusive)
        refusals += found.table.refusals
    for host in hosts if inputs.refusals or faults or refusals else ():
        cluster.refusals[host] += inputs.refusals + faults
        for refusal in refusals:
            cluster.refuse(host, *refusal)
    return None if cluster.refusals else found


def _ask(
    cluster: Cluster[Settings], client: Client, definitions: list[partitions.Partition], exclusive: bool
) -> Comparison:
    ports = {host: ports_of(cluster, host) for host in cluster.hosts if cluster.observation(host)}
    # UFM lists no virtual port among a host's.
    virtual = {port["id"] for each in ports.values() for port in each if port["function"] == VIRTUAL}
    table = Table(
        cluster.inventory,
        cluster.hosts,
        {host: [port["id"] for port in each] for host, each in ports.items()},
        lambda host: cluster.settings(host)["opensm"]["guids"],
        functools.cache(lambda: virtual | {port["guid"] for port in resources.ports(client, hosts_only=True)}),
        exclusive,
    )
    table.compare(definitions, api.read_all(client))
    linked = [host for host in table.undiscovered if any(port["physical_state"] == "LinkUp" for port in ports[host])]
    return Comparison(client, table, linked)


def shares(cluster: Cluster[Settings], hosts: list[str]) -> dict[str, Plan]:
    try:
        found = compare(cluster, hosts)
    except Failure as error:
        servers = filter(None, map(cluster.observation, cluster.members("ib_ufm")))
        if isinstance(error, Unavailable) and any(not each["facts"]["services"]["ufm"] for each in servers):
            notice = "UFM is not installed yet, so ib_partitions was not applied. Run again when it answers."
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
    return dict.fromkeys(hosts, Plan(steps=steps, notices=notices))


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
