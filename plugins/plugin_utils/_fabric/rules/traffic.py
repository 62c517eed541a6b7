# SPDX-License-Identifier: GPL-3.0-or-later
"""Blame the side of a traffic test that also fails with a partner known to be good."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._fabric.traffic import PROGRAMS
from ....module_utils._findings.finding import ERROR, FABRIC, INFO, WARNING, Found, Kind
from ..fleet import Fleet
from ..traffic import DETOUR, FAILED, NOT_RUN, PASSED, SIDES, SLOW, Side, Test, role
from . import upstream

TRAFFIC_FAILED = Kind(
    "traffic-failed",
    FABRIC,
    ERROR,
    "A port fails a traffic test with a partner that passes with others, or cannot start the test.",
    "This host does not pass the test, and its partners are not at fault.",
    "Check its firewall, its partition keys and MTU, and the test user's locked memory and access to /dev/infiniband.",
)
TRAFFIC_PAIR = Kind(
    "traffic-pair-failed",
    FABRIC,
    ERROR,
    "Two ports fail a traffic test, and both or neither of them pass with others.",
    "The tests do not show which side is at fault: it may be the path between them, or something that all share.",
    "Check firewalls (TCP from ib_fabric_traffic_port up), partitions and MTU, and the path with `ibtracert`.",
)
TRAFFIC_SLOW = Kind(
    "traffic-slow",
    FABRIC,
    WARNING,
    "ib_write_bw gives less than half of the link's rate, or less than three quarters of the median.",
    "The PCIe link, a cable on the path or a running job limits the bandwidth.",
    "Run the test again on idle hosts. If it stays slow, check the slot and the cables.",
)
TRAFFIC_DETOUR = Kind(
    "traffic-not-on-infiniband",
    FABRIC,
    ERROR,
    "A test passes, but the port's counters did not count its packets.",
    "The host routes the IPoIB network over another interface, such as Ethernet.",
    "Look at `ip route get ADDRESS` and `ip rule` on the host, and remove the route that wins over IPoIB.",
)
TRAFFIC_NOT_TESTED = Kind(
    "traffic-not-tested",
    FABRIC,
    WARNING,
    "A host lacks a test's program or user, or a port has no partner. "
    "A missing partner is information only if other tests ran.",
    "The data path of this host is not proven.",
    "Install ibverbs-utils or libibverbs-utils, perftest and iputils, or change ib_fabric_traffic_tests.",
)


def check(fleet: Fleet) -> Iterator[Found]:
    tests = [test for test in fleet.traffic or () if test["outcome"] != PASSED]
    cleared = {role(test, side) for test in fleet.traffic or () if test["outcome"] == PASSED for side in SIDES}
    guilty = {role(test, side) for test in tests for side in _at_fault(test, cleared)}
    paired = {test["client"]["host"] for test in fleet.traffic or () if test["server"]}
    told, misled = set(), _under_a_suspect(fleet)
    # A side's own complaint says the most, so it comes first.
    for test in sorted(tests, key=lambda test: not test["fault"]):
        program = PROGRAMS[test["test"]]
        if test["server"] is None:
            host, advice = (
                test["client"]["host"],
                "Give it a partner, or leave the test out of ib_fabric_traffic_tests.",
            )
            if not any(finding["severity"] == ERROR for finding in fleet.members[host].findings):
                severity = INFO if host in paired else WARNING
                subject = " on ".join(filter(None, [program, test["client"]["name"]]))
                yield TRAFFIC_NOT_TESTED.found(subject, test["detail"] or "", [host], severity=severity, fix=advice)
            continue
        sides = _at_fault(test, cleared)
        if not sides and any(role(test, side) in guilty for side in SIDES):
            continue
        ends = [test[side] for side in sides or SIDES]
        key = (program, frozenset((end["host"], end["name"]) for end in ends))
        if key not in told:
            told.add(key)
            kind = {SLOW: TRAFFIC_SLOW, DETOUR: TRAFFIC_DETOUR, NOT_RUN: TRAFFIC_NOT_TESTED}.get(test["outcome"] or "")
            path = " to ".join(f"{test[side]['host']} {test[side]['name']}" for side in SIDES)
            suspect = not kind and not test["fault"] and test["client"]["host"] in misled
            yield (kind or (TRAFFIC_FAILED if sides else TRAFFIC_PAIR)).found(
                f"{program} on {ends[0]['name']}",
                f"{path}: {test['detail']}",
                (end["host"] for end in ends),
                cause=upstream.UPSTREAM.cause if suspect else None,
                fix=upstream.UPSTREAM.fix if suspect else None,
            )


def _under_a_suspect(fleet: Fleet) -> set[str]:
    """The hosts of each subnet on which only small pings pass, and whose master is known for that."""
    small = {test["client"]["host"] for test in fleet.traffic or () if test.get("small_passes")}
    found: set[str] = set()
    for subnet, _host, _version in upstream.masters(fleet) if small else ():
        hosts = {fleet.ports[guid].host for guid in subnet.ports if guid in fleet.ports}
        found |= hosts if hosts & small else set()
    return found


def _at_fault(test: Test, cleared: set[tuple[str, str, str, str]]) -> list[Side]:
    if test["fault"]:
        return [test["fault"]]
    if test["outcome"] not in (FAILED, SLOW):
        return []
    doubted = [side for side in SIDES if role(test, side) not in cleared]
    return doubted if len(doubted) == 1 else []
