# SPDX-License-Identifier: GPL-3.0-or-later
"""UFM's partitions in the inventory's words."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ...module_utils._ufm_api import partitions as api
from .._core.context import Cluster, Description
from .._subnet import members, ufm
from .._subnet.partitions import RATE_CODES
from .fleet import one_ufm, ports_of

if TYPE_CHECKING:
    from .planner import Settings


def descriptions(cluster: Cluster[Settings], hosts: list[str]) -> dict[str, Description]:
    one_ufm(cluster, hosts)
    client, found = ufm.connect(hosts[0], cluster.variable), {host: Description() for host in hosts}
    observed = {host: [port["id"] for port in ports_of(cluster, host)] for host in hosts}
    known = {guid for guids in observed.values() for guid in guids}
    listed: list[dict[str, object]] = []
    notes = [f"Give {'ufm_token' if client.access['token'] else 'ufm_password'} as before: no secret is written here."]
    for key, partition in api.read_all(client).items():
        if any(member["index0"] and guid not in known for guid, member in partition["members"].items()):
            notes.append(f"Partition {key} stays in UFM: as with Kubernetes, it has index0 on ports of no host here.")
        elif partition["members"] and key != api.DEFAULT:
            name = members.usable_name(partition["name"] or "", key, [str(each["name"]).lower() for each in listed])
            listed.append(_entry(partition, name, observed, found))
        elif key != api.DEFAULT:
            notes.append(f"Partition {key} stays in UFM: it has no member, which ib_partitions cannot say.")
    access = client.access
    shared = {
        "ufm_url": client.url,
        "ufm_username": None if access["token"] else access["username"],
        "ufm_ca_path": access["ca_path"],
        "ufm_validate_certs": None if access["validate_certs"] else False,
        "ib_partitions": listed or None,
    }
    for said in found.values():
        said.variables["ib_nodes"] |= {name: value for name, value in shared.items() if value is not None}
        said.notes += notes
    return found


def _entry(
    partition: api.Partition, name: str, observed: Mapping[str, list[str]], found: Mapping[str, Description]
) -> dict[str, object]:
    """The interfaces that the hosts have are in ipoib_interfaces."""
    words = {guid: member["membership"] for guid, member in partition["members"].items()}
    entry = {
        "name": name,
        "pkey": partition["pkey"],
        "mtu": partition["mtu"] if partition["mtu"] in api.MTUS else None,
        "rate_gbps": next((rate for rate in RATE_CODES if rate == partition["rate_gbps"]), None),
        "sl": partition["sl"] or None,
        "members": members.in_words(words, name, observed, found),
        "interfaces" if partition["ipoib"] else "ipoib": False,
    }
    return {key: value for key, value in entry.items() if value is not None}
