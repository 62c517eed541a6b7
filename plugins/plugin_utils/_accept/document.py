# SPDX-License-Identifier: GPL-3.0-or-later
"""The result as data. accept.json is this; the summary and the page are made from it."""

from __future__ import annotations

from collections import defaultdict
from typing import TypedDict

from ...module_utils._facts.types import Counters
from ...module_utils._findings.finding import INFO, SEVERITIES, WARNING, Finding, count
from .._fabric import model
from .._fabric.fleet import Fleet, Member
from .._hostlist import natural
from . import blame
from .evidence import Evidence, Role
from .options import Options
from .rounds import LOAD_ROUNDS, SIDES, Pair
from .run import Run

FORMAT, KIND = 1, "ibstack.infiniband acceptance"
PASS, FAIL = "pass", "fail"


class PortRow(TypedDict):
    """The figures are the worst of its pairs, without those that a partner is to blame for."""

    name: str
    verdict: str
    switch: str | None
    rate_gbps: float
    gpu: str | None
    sent_gbps: float | None
    received_gbps: float | None
    latency_usec: float | None
    errors_before: Counters | None
    errors_after: Counters | None


class HostVersions(TypedDict):
    kernel: str | None
    stack: str | None
    firmware: list[str]
    perftest: str | None


class HostRow(TypedDict):
    name: str
    verdict: str
    findings: list[str]
    versions: HostVersions
    ports: list[PortRow]


class EndRow(TypedDict):
    host: str
    port: str


class PairRow(TypedDict):
    sender: EndRow
    receiver: EndRow
    verdict: str
    crosses_spines: bool
    capacity_gbps: float
    gbps: float | None
    least_gbps: float
    latency_usec: float | None
    most_usec: float
    detail: str | None


class RoundRow(TypedDict):
    number: int
    retest: bool
    seconds: int
    pairs: list[PairRow]


class Versions(TypedDict):
    collection: str
    ansible: str


class Circumstances(TypedDict):
    """`left_out` are the inventory's hosts that were not in the run."""

    time: str
    versions: Versions
    plan: str | None
    left_out: list[str]


class Acceptance(Circumstances):
    format: int
    kind: str
    verdict: str
    surveyed: bool
    thresholds: Options
    findings: list[Finding]
    waived: list[Finding]
    hosts: list[HostRow]
    rounds: list[RoundRow]


def build(
    run: Run, fleet: Fleet, doctor: list[Finding], aftermath: blame.Aftermath, circumstances: Circumstances
) -> Acceptance:
    """A warning counts, since a link that trained at half its rate passes every test against that rate."""
    evidence = run.evidence()
    findings: list[Finding] = []
    waived: list[Finding] = []
    for finding in [*blame.findings(run, evidence, fleet, aftermath), *doctor]:
        excused = finding["severity"] == WARNING and finding["id"] in run.options["waive"]
        (waived if excused else findings).append(finding)
    findings.sort(key=lambda finding: SEVERITIES.index(finding["severity"]))
    faults = [finding for finding in findings if finding["severity"] != INFO]
    ids: dict[str, list[str]] = defaultdict(list)
    for host, name in dict.fromkeys((host, finding["id"]) for finding in faults for host in finding["hosts"]):
        ids[host].append(name)
    ports = _ports(run, evidence)
    hosts = [_host(run, fleet.members[name], ids[name], ports[name]) for name in sorted(fleet.members, key=natural)]
    return {
        "format": FORMAT,
        "kind": KIND,
        "verdict": PASS if hosts and not faults and all(host["verdict"] == PASS for host in hosts) else FAIL,
        **circumstances,
        "surveyed": bool(fleet.subnets),
        "thresholds": run.options,
        "findings": findings,
        "waived": waived,
        "hosts": hosts,
        "rounds": [
            {
                "number": each.number,
                "retest": each.number > LOAD_ROUNDS,
                "seconds": each.seconds,
                "pairs": [_pair(pair, evidence) for pair in each.pairs],
            }
            for each in run.rounds
        ],
    }


def _host(run: Run, member: Member, ids: list[str], ports: list[PortRow]) -> HostRow:
    setup = run.setups.get(member.name)
    return {
        "name": member.name,
        "verdict": PASS if ports and not ids and all(port["verdict"] == PASS for port in ports) else FAIL,
        "findings": ids,
        "versions": {
            "kernel": setup["kernel"] if setup else None,
            "stack": member.stack(),
            "firmware": sorted({device["firmware"] for device in member.devices() if device["firmware"]}),
            "perftest": setup["perftest"] if setup else None,
        },
        "ports": ports,
    }


def _ports(run: Run, evidence: Evidence) -> dict[str, list[PortRow]]:
    own: dict[Role, list[Pair]] = defaultdict(list)
    for pair in evidence.pairs:
        blamed = [side for side in SIDES if pair in evidence.shortfalls and (pair.end(side), side) in evidence.guilty]
        for side in blamed or SIDES:
            own[pair.end(side), side].append(pair)
    found: dict[str, list[PortRow]] = defaultdict(list)
    for rail in run.layout.rails:
        sent, received = (own[rail, side] for side in SIDES)
        proven = all((rail, side) in evidence.proven and (rail, side) not in evidence.guilty for side in SIDES)
        found[rail.host].append(
            {
                "name": rail.name,
                "verdict": PASS if proven else FAIL,
                "switch": (model.switch_label(rail.far_end["description"]) or rail.leaf) if rail.far_end else None,
                "rate_gbps": rail.rate,
                "gpu": run.gpu(rail),
                "sent_gbps": min((pair.gbps for pair in sent if pair.gbps), default=None),
                "received_gbps": min((pair.gbps for pair in received if pair.gbps), default=None),
                "latency_usec": max((pair.usec for pair in sent + received if pair.usec), default=None),
                "errors_before": run.before.get(rail.host, {}).get(rail.name),
                "errors_after": run.after.get(rail.host, {}).get(rail.name),
            }
        )
    return found


def _pair(pair: Pair, evidence: Evidence) -> PairRow:
    detail = evidence.shortfalls.get(pair) if pair.ran else "a host did not take part"
    return {
        "sender": {"host": pair.sender.host, "port": pair.sender.name},
        "receiver": {"host": pair.receiver.host, "port": pair.receiver.name},
        "verdict": FAIL if detail else PASS,
        "crosses_spines": pair.crosses,
        "capacity_gbps": pair.capacity,
        "gbps": pair.gbps,
        "least_gbps": round(evidence.least_gbps(pair), 6),
        "latency_usec": pair.usec,
        "most_usec": round(evidence.most_usec(pair), 6),
        "detail": detail,
    }


def headline(result: Acceptance) -> str:
    hosts, failing = count(len(result["hosts"]), "host"), sum(host["verdict"] == FAIL for host in result["hosts"])
    if result["verdict"] == PASS:
        return f"Accepted: all {hosts} pass"
    return f"Not accepted: {failing:,} of {hosts} failed" if failing else "Not accepted: the fabric has faults"


def overview(result: Acceptance) -> list[str]:
    """What was measured and what was not, in a few short sentences."""
    ports = [port for host in result["hosts"] for port in host["ports"]]
    passed, on_gpus = sum(port["verdict"] == PASS for port in ports), sum(bool(port["gpu"]) for port in ports)
    memory = f"{on_gpus:,} tested with GPU memory" if on_gpus else "none tested with GPU memory"
    lines = [f"{passed:,} of {count(len(ports), 'port')} proven in both directions, {memory}"]
    for each in result["rounds"]:
        crossing = sum(pair["crosses_spines"] for pair in each["pairs"])
        if not each["retest"]:
            pairs = f"{count(len(each['pairs']), 'pair')} at once for {each['seconds']} s"
            lines.append(f"Round {each['number']}: {pairs}, {crossing:,} across the spines")
    again = [len(each["pairs"]) for each in result["rounds"] if each["retest"]]
    lines += [f"Retests: {count(sum(again), 'pair')} in {count(len(again), 'round')}"] if again else []
    if result["surveyed"]:
        lines.append(f"Cabling plan: {result['plan'] or 'none'}")
    else:
        lines.append("No survey: the cabling and the switches' error counters were not checked")
    lines += [f"Not in this run: {count(len(result['left_out']), 'host')}"] if result["left_out"] else []
    waived = ", ".join(dict.fromkeys(finding["id"] for finding in result["waived"]))
    return lines + ([f"Waived: {waived}"] if waived else [])
