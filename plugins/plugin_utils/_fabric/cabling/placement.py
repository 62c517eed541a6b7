# SPDX-License-Identifier: GPL-3.0-or-later
"""The hosts that Slurm's topology has elsewhere, or nowhere, because of a fault in the cabling."""

from __future__ import annotations

from collections import defaultdict

from ....module_utils._findings.finding import Finding
from ..._hostlist import fold
from .. import model, slurm
from ..model import Fabric, Link, Node

REPAIR_FIRST = "Repair the cabling, and write the topology again."


def warnings(fabric: Fabric, findings: list[Finding]) -> list[str]:
    """By comparing the topology with that of the fabric as the findings would have it."""
    repairs = [finding["repair"] for finding in findings if "repair" in finding and finding["repair"]["wanted"]]
    lost = [finding for finding in findings if finding["id"] == "host-missing" or "was" in finding]
    if not repairs and not lost:
        return []
    wrong = {model.link_key(link) for repair in repairs for link in repair["wrong"]}
    wanted: list[Link] = [link for repair in repairs for link in repair["wanted"]]
    known = model.by_guid(fabric)
    absent: list[Node] = [
        {"type": end["type"], "guid": end["guid"], "description": end["description"]}
        for end in {link[side]["guid"]: link[side] for link in wanted for side in model.SIDES}.values()
        if end["guid"] not in known
    ]
    spelt = {host.lower(): host for node in fabric["adapters"] if (host := node.get("host"))}
    for node in absent:
        host = model.host_of(node["description"])
        node["host"] = host and spelt.get(node["description"].partition(" ")[0].lower(), spelt.get(host.lower(), host))
    repaired: Fabric = {
        "switches": fabric["switches"] + [node for node in absent if node["type"] == model.SWITCH],
        "adapters": fabric["adapters"] + [node for node in absent if node["type"] != model.SWITCH],
        "links": [link for link in fabric["links"] if model.link_key(link) not in wrong] + wanted,
    }
    now, due = _leaves(fabric), _leaves(repaired)
    moved: dict[tuple[str, str], list[str]] = defaultdict(list)
    for host, leaf in now.items():
        if due.get(host, leaf) != leaf:
            moved[leaf, due[host]].append(host)
    named = {host.partition(".")[0] for finding in lost for host in finding["hosts"]}
    left_out = (due.keys() - now.keys()) | {host for host in named if host.lower() not in spelt}
    places = sorted(f"{fold(hosts)} on {leaf} instead of {right}" for (leaf, right), hosts in moved.items())
    found = [f"Misplaced by its first rail: {'; '.join(places)}"] if places else []
    return found + ([f"Left out, with no cable to a switch: {fold(left_out)}"] if left_out else [])


def _leaves(fabric: Fabric) -> dict[str, str]:
    names = slurm.switch_names(fabric)
    return {host: names[leaf] for leaf, hosts in slurm.leaves(fabric, names).items() for host in hosts}
