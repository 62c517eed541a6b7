# SPDX-License-Identifier: GPL-3.0-or-later
"""Where the managers differ, so that a failover would change the fabric."""

from __future__ import annotations

from .._core.refusals import HIDDEN
from .._hostlist import fold
from . import files, membership
from .kept_partitions import STATED
from .roster import Roster
from .settings import GROUP
from .types import Cluster, Own

SHARED = {
    "options": "opensm_options (with opensm_routing_engine and opensm_qos)",
    "digests": "opensm_keys",
    "root_guids": "opensm_root_guids",
    "qos_policy": "opensm_qos_policy",
    "other_manager": "opensm_other_manager",
    "partitions": "ib_partitions",
    "exclusive": "ib_partitions_exclusive",
}
MOST_NAMED = 8


def check_settings(cluster: Cluster, own: dict[str, Own], model: str) -> None:
    def shared(host: str, key: str) -> object:
        if key == "partitions":
            return [
                dict(one, child=None, doubt=None, interfaces=None, given=set(one["given"]) & {*STATED})
                for one in own[host]["partitions"] or ()
            ]
        return own[host].get(key)

    for key, variable in SHARED.items():
        odd = [host for host in own if shared(host, key) != shared(model, key)]
        for host in own if odd else ():
            reason = f"{fold(odd)} and {model} differ in it, so a failover would change the fabric"
            remedy = f"Set it once, in the inventory, for all of {GROUP}"
            if not set(odd) <= set(cluster.playing):
                remedy += ". A play's or a role's variables do not reach hosts outside the run"
            cluster.refuse(host, variable, HIDDEN, reason, remedy)


def in_files(roster: Roster, hosts: list[str], own: Own) -> list[tuple[str, str]]:
    """What differs in the part of their files that the inventory leaves alone, each with its remedy."""
    seen = [(roster.probes[host], roster.system(host)) for host in hosts]
    taken = {*dict(own["options"]), *own["digests"], *files.companions(own, "any" if own["partitions"] else None, "")}
    taken.update(name for port in own["ports"] for name, _value in port["options"])
    kept = [files.kept_values(probe, system, taken) for probe, system in seen]
    names = sorted({name for one in kept for name in one if any(other.get(name) != one[name] for other in kept)})
    found = []
    if names:
        more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
        what = f"options kept from their earlier opensm.conf: {', '.join(names[:MOST_NAMED])}{more}"
        found.append((what, "Set these in opensm_options or opensm_keys, or make those lines the same on each"))
    rules = [membership.rules_in(files.partitions_in_use(*one)) for one in seen if not own["partitions"]]
    if any(one != rules[0] for one in rules):
        found.append(("partitions.conf", "Set ib_partitions, or give each the same file"))
    return [(f"{fold(hosts)} differ in {what}", remedy) for what, remedy in found]
