# SPDX-License-Identifier: GPL-3.0-or-later
"""The findings of a run: each fault on one port or cable where the evidence allows, and all that was not measured."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from ...module_utils._facts import error_counters
from ...module_utils._findings.finding import ERROR, FABRIC, INFO, WARNING, Finding, Found, Kind, count
from .._fabric import model
from .._fabric.fleet import OK, Fleet, Subnet
from .._fabric.model import Link
from .._fabric.rules import cables
from .._hostlist import natural
from .evidence import Evidence
from .rails import Rail
from .rounds import SIDES, Pair, grouped
from .run import Run

PORT = Kind(
    "accept-port-failed",
    FABRIC,
    ERROR,
    "A port falls short twice with partners that pass with others, or cannot start perftest.",
    "This port, its cable or its host is at fault, and its partners are not.",
    "Check the cable, the PCIe link, the firewall, and the test user's locked memory. Then accept the host again.",
)
PATH = Kind(
    "accept-path-slow",
    FABRIC,
    ERROR,
    "Pairs fall short across the spines although their ports pass with others, and their routes share a cable.",
    "A cable between switches is bad, or the routing puts several pairs on it.",
    "Reseat or replace the cable. For shared ones, use ftree or adaptive routing, or lower ib_accept_spine_share.",
)
PAIR = Kind(
    "accept-pair-failed",
    FABRIC,
    ERROR,
    "A pair falls short, and retests blame neither port.",
    "Both ports pass with others, or neither does: the path, the full load or something that all share is the cause.",
    "Check the route, firewalls (TCP from ib_accept_port up) and the thresholds. Blame takes at least three hosts.",
)
ERRORS = Kind(
    "accept-link-errors",
    FABRIC,
    WARNING,
    "A physical error counter of a host or a switch grows under the load, or a cable goes down or changes its rate. "
    f"An error if the link retrained or gained {error_counters.MANY} errors.",
    "The link corrupts packets or retrains under load.",
    "Reseat and clean both ends, then replace the cable.",
)
BUSY = Kind(
    "accept-host-busy",
    FABRIC,
    ERROR,
    "A host runs a Slurm job or a program that uses an adapter, or Slurm cannot say.",
    "A load would disturb the host's work and measure nothing, so the host was refused.",
    "Drain the host and wait for its jobs. Name a daemon that may stay in ib_accept_ignore_processes.",
)
NOT_MEASURED = Kind(
    "accept-not-measured",
    FABRIC,
    ERROR,
    "A host, a port or the error counters could not be measured.",
    "What was not measured is not accepted.",
    "Remove the reason and run again. Each port needs perftest, and a partner on another host of the run.",
)
HOST_MEMORY = Kind(
    "accept-host-memory",
    FABRIC,
    INFO,
    "A host with GPUs was tested with host memory. An error if ib_accept_gpu is true.",
    "GPUDirect RDMA is not proven on this host.",
    "Install a perftest built with CUDA, and load nvidia_peermem or use the open GPU driver.",
)
MOST_TRACED = 500


@dataclass
class Aftermath:
    """The subnets after the load, or why one was not read, by index. `routes` go by `Pair.key`."""

    subnets: dict[int, Subnet | str] = field(default_factory=dict)
    routes: dict[str, list[Link]] = field(default_factory=dict)


def findings(run: Run, evidence: Evidence, fleet: Fleet, aftermath: Aftermath) -> list[Finding]:
    paths, pairs = _paths(evidence, aftermath.routes)
    named = {pair.end(side) for pair in pairs for side in SIDES}
    switches = list(_cable_errors(fleet, aftermath))
    told = {each.said.get("link") for each in switches}
    found = [
        *_ports(evidence),
        *paths,
        *(_pair(pair, evidence, aftermath.routes.get(pair.key, [])) for pair in pairs),
        *switches,
        *_port_errors(run, told),
        *_hosts(run, fleet),
        *_unproven(run, evidence, named),
    ]
    return [each.said for each in found]


def to_trace(evidence: Evidence) -> list[Pair]:
    """The pairs that fell short between leaves, though both ports are proven."""
    return [
        pair
        for pair in evidence.unexplained()
        if pair.crosses and all((pair.end(side), side) in evidence.proven for side in SIDES)
    ][:MOST_TRACED]


def _link(rail: Rail) -> str:
    return model.link_key(rail.cable) if rail.cable else ""


def _ports(evidence: Evidence) -> Iterator[Found]:
    guilty = sorted(evidence.guilty, key=lambda role: (natural(str(role[0])), SIDES.index(role[1])))
    for roles in grouped(guilty, lambda role: role[0]).values():
        rail, failures = roles[0][0], [pair for role in roles for pair in evidence.failures[role]]
        last = max(failures, key=lambda pair: (bool(pair.fault), pair.round))
        ways = " and ".join("sending" if side == "sender" else "receiving" for _rail, side in roles)
        text = f"{evidence.shortfalls[last]} ({count(len(failures), 'failure')}, {ways})"
        cable = f"; cabled to {model.end_text(rail.far_end)}" if rail.far_end else ""
        yield PORT.found(rail.name, text + cable, [rail.host], link=_link(rail))


def _paths(evidence: Evidence, routes: Mapping[str, list[Link]]) -> tuple[list[Found], list[Pair]]:
    """The cables that most slow pairs share, and the pairs that are left. Pairs with a common host prove no cable."""
    over: dict[str, list[Pair]] = defaultdict(list)
    links = {}
    for pair in to_trace(evidence):
        for link in routes.get(pair.key, ()):
            links[model.link_key(link)] = link
            over[model.link_key(link)].append(pair)
    found = []
    explained: set[Pair] = set()
    for key in sorted(over, key=lambda key: -len(over[key])):
        pairs = [pair for pair in over[key] if pair not in explained]
        if len(pairs) < 2:
            continue
        same = [each for each in routes[pairs[0].key] if all(each in routes[pair.key] for pair in pairs)]
        common = set.intersection(*({pair.sender.host, pair.receiver.host} for pair in pairs))
        text = f"{count(len(pairs), 'slow pair')} cross it, such as {pairs[0]}: {evidence.shortfalls[pairs[0]]}"
        shared = max(map(len, grouped(pairs, lambda pair: (pair.round, pair.sender.leaf)).values()))
        text += f"; {shared} are routed over it at once" if shared > 1 else ""
        found.append(PATH.found(" or ".join(map(model.link_text, same)), text, common, link=key))
        explained.update(pairs)
    return found, [pair for pair in evidence.unexplained() if pair not in explained]


def _pair(pair: Pair, evidence: Evidence, route: list[Link]) -> Found:
    way = f". Its route: {'; '.join(map(model.link_text, route))}" if route else ""
    text = f"round {pair.round}, {pair}: {evidence.shortfalls[pair]}{way}"
    return PAIR.found(pair.sender.name, text, [pair.sender.host, pair.receiver.host])


def _cable_errors(fleet: Fleet, aftermath: Aftermath) -> Iterator[Found]:
    for index, now in aftermath.subnets.items():
        then = fleet.subnets[index]
        if isinstance(now, str):
            yield NOT_MEASURED.found("the switches' error counters", f"{then.name}: {now}")
            continue
        if then.errors and now.errors:
            grown = replace(then, errors={**now.errors, "before": then.errors["after"]})
            for each in cables.check(Fleet(fleet.members, subnets=[grown])):
                if each.kind is cables.CABLE_ERRORS:
                    said = each.said
                    yield ERRORS.found(
                        said["subject"], said["evidence"], said["hosts"], link=said["link"], severity=said["severity"]
                    )
        rates = {model.link_key(link): model.rate_text(link) for link in now.fabric["links"]}
        for link in then.fabric["links"]:
            key, was = model.link_key(link), model.rate_text(link)
            if rates.get(key) != was:
                text = f"it was {was} before the load, and is {rates.get(key, 'down')} after it"
                yield ERRORS.found(model.link_text(link), text, fleet.hosts_on(link), link=key, severity=ERROR)


def _port_errors(run: Run, told: set[str | None]) -> Iterator[Found]:
    for rail in run.layout.rails:
        if rail.host not in run.after:
            continue
        before, after = run.before[rail.host][rail.name], run.after[rail.host][rail.name]
        grown = error_counters.growth(before, after)
        if grown and _link(rail) not in told:
            text = ", ".join(f"{name} grew by {number}" for name, number in grown.items())
            severity = ERROR if error_counters.is_grave(grown) else WARNING
            yield ERRORS.found(rail.name, text, [rail.host], link=_link(rail), severity=severity)
        if rail.counts_errors and any(set(each.values()) == {None} for each in (before, after)):
            yield NOT_MEASURED.found(rail.name, "its error counters cannot be read", [rail.host])


def _hosts(run: Run, fleet: Fleet) -> Iterator[Found]:
    for (host, name), why in run.layout.unusable.items():
        yield NOT_MEASURED.found(name, why, [host])
    known = {rail.host for rail in run.layout.rails} | {host for host, _name in run.layout.unusable}
    first = {member.name: names[0].name for names in fleet.machines.values() for member in names[1:]}
    for host, member in fleet.members.items():
        dropout, no_gpu = run.dropouts.get(host), run.gpu_access(host).why_not
        if dropout:
            yield (BUSY if dropout.busy else NOT_MEASURED).found("", dropout.reason, [host])
        elif host not in known and member.status == OK:
            why = f"it is the same machine as {first[host]}" if host in first else "it has no live, ACTIVE port"
            yield NOT_MEASURED.found("", why, [host])
        elif no_gpu:
            yield HOST_MEMORY.found("", no_gpu, [host], severity=ERROR if run.options["gpu"] else INFO)


def _unproven(run: Run, evidence: Evidence, named: set[Rail]) -> Iterator[Found]:
    met = {pair.end(side) for pair in evidence.pairs for side in SIDES}
    named = named | {rail for rail, _side in evidence.guilty}
    for rail in run.layout.rails:
        if rail.host in run.dropouts or rail in named or not any(evidence.is_open((rail, side)) for side in SIDES):
            continue
        if rail in met:
            why = "no partner could prove its full rate in both directions"
        elif not rail.capacity and run.options["min_gbps"] is None:
            why = "its rate is not known, and ib_accept_min_gbps is not set"
        else:
            why = "no other host of the run took part on its subnet" if run.loads else "--check starts no load"
        yield NOT_MEASURED.found(rail.name, why, [rail.host])
