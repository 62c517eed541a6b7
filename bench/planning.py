"""Addresses, partitions and fleet findings at 1,000 and at 10,000 hosts: python -m bench.planning."""

from __future__ import annotations

import json
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "collections"))

from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core import roles
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.bulk import without_collector
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.context import Cluster
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.variables import settings_of
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric import engine
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.fleet import Fleet, Member

from tests.support.sysfs import Tree

VARIABLES = {
    "ipoib_interfaces": [{"name": "ib0", "network": "10.254.0.0/16", "address_from": "hostname"}],
    "ib_partitions": [{"name": "compute", "pkey": "0x0010", "members": ["ib_nodes"]}],
}


def made_up_facts(count: int) -> list[dict[str, Any]]:
    """Healthy hosts with one port each; every hundredth has other firmware."""
    with tempfile.TemporaryDirectory() as directory:
        tree = Tree(directory)
        tree.adapter("mlx5_0").port().interface("ib0")
        text = json.dumps(tree.facts())
    hosts = [json.loads(text) for _host in range(count)]
    for number, facts in enumerate(hosts, 1):
        [device] = facts["devices"]
        device["node_guid"] = device["ports"][0]["guid"] = f"0x0002c903{number:08x}"
        device["ports"][0]["lid"] = number
        device["firmware"] = "20.1.1" if number % 100 else "20.0.0"
        facts["interfaces"][0]["addresses"] = [f"10.254.{number >> 8}.{number & 255}/16"]
    return hosts


@without_collector()  # As the actions ib_fleet and ib_summary do this work.
def plan(count: int) -> tuple[float, float]:
    """CPU seconds, and the MiB that the process grew by, the hosts' facts included."""
    planners = roles.planners()
    made_up_facts(1)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    names = [f"cn{number:05}" for number in range(1, count + 1)]
    facts = dict(zip(names, made_up_facts(count), strict=True))
    inventory = {"ib_nodes": names, "ib_subnet_managers": names[:2]}

    start = time.process_time()
    groups = {name: list(inventory) if name in names[:2] else ["ib_nodes"] for name in names}
    records = {name: settings_of(Inputs(name, VARIABLES, inventory, groups[name])) for name in names}
    cluster = Cluster(
        names,
        names,
        lambda name: records[name]["settings"],
        lambda name: {"facts": facts[name], "probes": {}, "system": {}},
        inventory,
    )
    shares = [planners[role].fleet(cluster) for role in ("ipoib", "opensm")]
    findings = engine.diagnose(Fleet({name: Member(name, facts=facts[name]) for name in names}, names[:2]))
    seconds = time.process_time() - start

    last_guid = facts[names[-1]]["devices"][0]["node_guid"]
    if any(cluster.refusals.values()) or last_guid not in json.dumps(shares) or "odd-firmware" not in str(findings):
        raise RuntimeError(f"the planners did not do the work: {dict(cluster.refusals)}")
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def main() -> None:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        small, large = (min(pool.map(plan, [count] * 3, chunksize=1)) for count in (1000, 10000))
    print(
        f"planning 1,000 hosts: {small[0]:.2f} s, {small[1]:.0f} MiB; 10,000: {large[0]:.2f} s, {large[1]:.0f} MiB; "
        f"{large[0] / small[0]:.1f}x the time, {large[1] / small[1]:.1f}x the memory"
    )


if __name__ == "__main__":
    main()
