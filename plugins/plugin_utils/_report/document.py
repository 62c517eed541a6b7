# SPDX-License-Identifier: GPL-3.0-or-later
"""The report as data. report.json is this; the terminal summary and the page are made from it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple, TypedDict, cast

from ...module_utils._findings.finding import ERROR, SEVERITIES, WARNING, Finding, count
from ...module_utils._subnet.managers import Manager
from ...module_utils._typing import NotRequired
from .._core.values import T
from .._fabric import files, model
from .._fabric.fleet import LISTED, Fleet, Member, Subnet
from .._fabric.traffic import Test
from .._hostlist import natural

if TYPE_CHECKING:
    from .._fabric.versions import VersionRow


class Cable(TypedDict):
    switch: str
    rate_gbps: float | None


class PortRow(TypedDict):
    name: str
    firmware: str | None
    state: str | None
    physical_state: str | None
    rate_gbps: float | None
    lid: int | None
    guid: str | None


class InterfaceRow(TypedDict):
    name: str
    mtu: int | None
    addresses: list[str] | None


class HostRow(TypedDict):
    name: str
    status: str
    verdict: str
    findings: list[str]
    stack: str | None
    ports: list[PortRow]
    interfaces: list[InterfaceRow]
    cables: list[Cable]
    pending: list[str]


class ManagerRow(Manager):
    host: str | None


class SubnetRow(TypedDict):
    name: str
    surveyor: str | None
    managers: list[ManagerRow] | None


class PlanRow(TypedDict):
    files: list[str]
    cables: int
    matched: int


class Report(TypedDict):
    format: int
    kind: str
    time: str
    verdict: str
    counts: dict[str, int]
    findings: list[Finding]
    hosts: list[HostRow]
    subnets: list[SubnetRow]
    traffic: list[Test] | None
    fabric: model.Fabric | None
    plan: PlanRow | None
    # versions.py adds these for the doctor. site.yml does not pay for them.
    versions: NotRequired[list[VersionRow]]
    held_down: NotRequired[list[str]]


class Line(NamedTuple):
    """Findings that differ only in their host, and perhaps in their evidence: that of `example` is shown."""

    hosts: list[str]
    subject: str
    evidence: str
    example: str | None
    findings: list[Finding]


class Group(NamedTuple):
    id: str
    severity: str
    cause: str
    fix: str
    lines: list[Line]


def build(fleet: Fleet, findings: list[Finding], time: str) -> Report:
    counts = Counter(finding["severity"] for finding in findings)
    hosts, plan = _hosts(fleet, findings), fleet.plan
    of_the_run = [member for member in fleet.members.values() if member.status != LISTED]
    checked = bool(fleet.subnets or of_the_run) and all(member.facts and member.live for member in of_the_run)
    return {
        "format": files.FORMAT,
        "kind": files.REPORT,
        "time": time,
        "verdict": ERROR if counts[ERROR] else WARNING if counts[WARNING] else "healthy" if checked else "unchecked",
        "counts": {severity: counts[severity] for severity in SEVERITIES},
        "findings": findings,
        "hosts": hosts,
        "subnets": [
            {"name": subnet.name, "surveyor": subnet.surveyor, "managers": _managers(fleet, subnet)}
            for subnet in fleet.subnets
        ],
        "traffic": fleet.traffic,
        "fabric": fleet.fabric,
        "plan": {"files": fleet.plan_files, "cables": len(plan.cables), "matched": plan.matched} if plan else None,
    }


def _managers(fleet: Fleet, subnet: Subnet) -> list[ManagerRow] | None:
    if subnet.managers is None:
        return None
    owners = {guid: fleet.owners.get(node["guid"]) for guid, (node, _port) in subnet.ports.items()}
    return [{**manager, "host": owners.get(manager["guid"])} for manager in subnet.managers]


def _hosts(fleet: Fleet, findings: list[Finding]) -> list[HostRow]:
    """The hosts of the run. With a saved file, those that its adapters are named after."""
    cabled: dict[str, list[Cable]] = defaultdict(list)
    for link in fleet.fabric["links"] if fleet.fabric else ():
        for near, far in ((link["b"], link["a"]), (link["a"], link["b"])):
            if near["guid"] in fleet.owners:
                switch = model.switch_label(far["description"]) or far["guid"]
                cabled[fleet.owners[near["guid"]]].append({"switch": switch, "rate_gbps": link["rate_gbps"]})
    members = dict(fleet.members)
    if all(member.status == LISTED for member in members.values()):
        members.update({name: Member(name, LISTED) for name in cabled if name not in members})
    ids: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        for host in finding["hosts"]:
            ids[host].append(finding)
    return [_host(members[name], cabled.get(name, []), ids.get(name, [])) for name in sorted(members, key=natural)]


def _host(member: Member, cables: list[Cable], findings: list[Finding]) -> HostRow:
    worst = next((finding["severity"] for finding in findings if finding["severity"] in (ERROR, WARNING)), None)
    return {
        "name": member.name,
        "status": member.status,
        "verdict": worst or ("healthy" if member.live and member.facts else "unchecked"),
        "findings": list(dict.fromkeys(finding["id"] for finding in findings)),
        "stack": member.stack(),
        "ports": [
            _row(PortRow, {**port.port, "name": port.name, "firmware": port.device["firmware"]})
            for port in member.ports()
        ],
        "interfaces": [_row(InterfaceRow, each) for each in member.interfaces()],
        "cables": cables,
        "pending": member.pending,
    }


def _row(shape: type[T], whole: Mapping[str, object]) -> T:
    return cast(T, {key: whole[key] for key in shape.__annotations__})


def is_from_file(report: Report) -> bool:
    return any(subnet["surveyor"] is None for subnet in report["subnets"])


def headline(report: Report) -> str:
    counts = report["counts"]
    faults = " and ".join(count(counts[severity], severity) for severity in (ERROR, WARNING) if counts[severity])
    if not faults and is_from_file(report):
        return "No fault in the saved cabling"
    if faults or report["verdict"] == "healthy":
        return faults or "Healthy"
    hosts, unchecked = len(report["hosts"]), sum(host["verdict"] == "unchecked" for host in report["hosts"])
    return "No errors; health not checked" + (f" on {unchecked:,} of {hosts:,} hosts" if unchecked < hosts else "")


def groups(findings: list[Finding]) -> list[Group]:
    found: dict[tuple[str, str, str, str], dict[tuple[str, str], list[Finding]]] = defaultdict(dict)
    for finding in findings:
        kind = (finding["id"], finding["severity"], finding["cause"], finding["fix"])
        # Where the evidence is the whole message, as with a refusal, each one gets its line.
        alone = not finding["hosts"] or finding["id"] in ("host-refused", "host-failed", "reboot-due", "notice")
        found[kind].setdefault((finding["subject"], finding["evidence"] if alone else ""), []).append(finding)
    return [Group(*kind, [_line(same) for same in lines.values()]) for kind, lines in found.items()]


def _line(same: list[Finding]) -> Line:
    first = same[0]
    differ = any(finding["evidence"] != first["evidence"] for finding in same)
    hosts = [host for finding in same for host in finding["hosts"]]
    return Line(hosts, first["subject"], first["evidence"], first["hosts"][0] if differ else None, same)


def overview(report: Report) -> list[str]:
    """What was looked at, in a few short sentences."""
    hosts, fabric = report["hosts"], report["fabric"]
    lines = []
    if hosts and not is_from_file(report):
        verdicts = Counter(host["verdict"] for host in hosts)
        words = {"healthy": "healthy", ERROR: "with errors", WARNING: "with warnings", "unchecked": "not checked"}
        tally = ", ".join(f"{verdicts[verdict]:,} {word}" for verdict, word in words.items() if verdicts[verdict])
        lines.append(f"{count(len(hosts), 'host')}: {tally}")
    rates = Counter(port["rate_gbps"] for host in hosts for port in host["ports"] if port["state"] == "ACTIVE")
    if rates:
        tally = ", ".join(f"{number:,} at {rate or 0:g} Gb/s" for rate, number in rates.most_common(4))
        lines.append(f"{count(rates.total(), 'port')} ACTIVE: {tally}")
    stacks = Counter(host["stack"] for host in hosts if host["stack"])
    if stacks:
        lines.append("Stack: " + ", ".join(f"{stack} on {number:,}" for stack, number in stacks.most_common(4)))
    if fabric:
        sizes = {"switch": len(fabric["switches"]), "adapter": len(fabric["adapters"]), "cable": len(fabric["links"])}
        lines.append("Fabric: " + ", ".join(count(size, noun) for noun, size in sizes.items()))
    if "versions" in report:
        from . import versions

        lines += versions.overview(report)
    if plan := report.get("plan"):
        lines.append(f"Plan: {plan['matched']:,} of {count(plan['cables'], 'cable')} are as planned")
    for subnet in report["subnets"]:
        if subnet["managers"]:
            listed = ", ".join(f"{each['state']} on {each['host'] or each['guid']}" for each in subnet["managers"])
            lines.append(f"Managers of {subnet['name']}: {listed}")
        if subnet["surveyor"] == model.UFM:
            lines.append("From UFM: its alarms stand for the subnet managers and error counters, which were not read")
    if is_from_file(report):
        lines.append("From a saved file: hosts, subnet managers and error counters were not checked")
    if report["traffic"]:
        passed = [test for test in report["traffic"] if test["outcome"] == "passed"]
        proven = sum(test["counted"] is True for test in passed)
        lines.append(
            f"Traffic: {len(passed):,} of {count(len(report['traffic']), 'test')} passed, "
            f"{proven:,} of them confirmed by port counters"
        )
    return lines
