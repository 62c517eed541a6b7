# SPDX-License-Identifier: GPL-3.0-or-later
"""Pair ports for traffic tests, in rounds in which no host has two partners.

The ports of a rail stand in a ring and each sends to the next, so there are as many tests as ports, in three rounds.
A port that is alone in its ring meets one of another ring of its subnet, in two rounds more.
Both sides of a test that did not pass then meet a partner that did. That shows which of the two is at fault.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from statistics import median
from typing import Any, Literal, TypedDict

from ...module_utils._facts import functions
from ...module_utils._findings.node import ports_under
from ...module_utils._typing import NotRequired
from .._core.store import Key
from .._hostlist import natural
from .fleet import OK, Fleet, Member
from .networks import addresses, by_port

PING, PINGPONG, BANDWIDTH = "ping", "pingpong", "bandwidth"
TESTS = (PING, PINGPONG, BANDWIDTH)
PASSED, FAILED, SLOW, DETOUR, NOT_RUN = "passed", "failed", "slow", "detour", "not-run"
Side = Literal["client", "server"]
SIDES: tuple[Side, ...] = ("client", "server")
RING_ROUNDS, RETEST_ROUNDS = 3, 4
# A healthy link carries about 90 % of its rate, or 70 % up to QDR.
SHARE_OF_RATE, SHARE_OF_PEERS = 0.5, 0.75


class End(TypedDict, total=False):
    """An interface with its `mtu` for a ping, and else a port. `fallback` reaches its host with no IPoIB."""

    host: str
    name: str
    ports: list[tuple[str, int]]
    address: str | None
    mtu: int | None
    rate_gbps: float | None
    network: str | None
    fallback: str


class Test(TypedDict):
    """`server` is None for a port with no partner. `counted` says whether the port's counters confirm it."""

    test: str
    rail: int | None
    round: int | None
    client: End
    server: End | Any
    outcome: str | None
    fault: Side | None
    detail: str | None
    counted: bool | None
    gbps: float | None
    small_passes: NotRequired[bool]


TRAFFIC: Key[list[Test]] = Key("traffic")
# The ends, by their network or subnet and by which of its host's ports there each one is, from 1.
_Rails = dict[tuple[Hashable, int], list[End]]


def schedule(fleet: Fleet, playing: list[str], tests: list[str], devices: list[str]) -> list[Test]:
    """Tests to run, and one NOT_RUN record for each host or port that has no partner for a test."""
    wanted = set(playing)
    members = [each for each in fleet.observed if each.name in wanted and each.status == OK and each.live]
    members.sort(key=lambda member: natural(member.name))
    networks, subnets = _networks(members, devices), _subnets(fleet, members, devices)
    found: list[Test] = []
    for test in tests:
        rails = networks if test == PING else subnets
        pairs = [*_rings(test, rails), *_leftovers(test, rails)]
        found += pairs
        paired = {(pair["client"]["host"], pair["client"]["name"]) for pair in pairs}
        hosts = {host for host, _name in paired}
        lacks = "an IPv4 address on IPoIB that shares a network" if test == PING else "an ACTIVE port on a subnet"
        for member in members:
            if member.name not in hosts:
                found.append(_not_run(test, member.name, "", f"it lacks {lacks} with another host of the run"))
        for host, name in dict.fromkeys((end["host"], end["name"]) for ends in rails.values() for end in ends):
            if host in hosts and (host, name) not in paired:
                where = "network" if test == PING else "subnet"
                found.append(_not_run(test, host, name, f"no other host of the run is on its {where}"))
    return found


def _rings(test: str, rails: _Rails) -> Iterator[Test]:
    for number, ends in enumerate(rails.values()):
        for index, end in enumerate(ends if len(ends) > 1 else ()):
            closes_odd_ring = index == len(ends) - 1 and index % 2 == 0
            # Pings have rounds of their own, so that no other test moves their counters.
            turn = (2 if closes_odd_ring else index % 2) + (0 if test == PING else RING_ROUNDS)
            yield _test(test, number, turn, end, ends[(index + 1) % len(ends)])


def _leftovers(test: str, rails: _Rails) -> Iterator[Test]:
    """Only the host with the most ports on a subnet has any there, and it runs its tests one by one."""
    numbers = {key: number for number, key in enumerate(rails)}
    turn = 2 * RING_ROUNDS + (0 if test == PING else 2)
    for (place, _nth), (end, *others) in rails.items():
        first = [] if others else rails[place, 1]
        partner = next((each for each in first if each["host"] != end["host"]), None)
        # A second address on an interface of the ring proves nothing new.
        if partner and not any((each["host"], each["name"]) == (end["host"], end["name"]) for each in first):
            yield _test(test, numbers[place, 1], turn, end, partner)
            yield _test(test, numbers[place, 1], turn + 1, partner, end)


def _not_run(test: str, host: str, name: str, detail: str) -> Test:
    return {**_test(test, None, None, {"host": host, "name": name}, None), "outcome": NOT_RUN, "detail": detail}


def _test(test: str, rail: int | None, turn: int | None, client: End, server: End | None) -> Test:
    return Test(
        test=test, rail=rail, round=turn, client=client, server=server,
        outcome=None, fault=None, detail=None, counted=None, gbps=None,
    )  # fmt: skip


def _networks(members: list[Member], devices: list[str]) -> _Rails:
    rails: _Rails = defaultdict(list)
    for member in members:
        seen: Counter[str] = Counter()
        for interface, address, network in addresses(member):
            below = ports_under(interface, member.interfaces())
            if "." in address and interface["carrier"] and (not devices or any(d in devices for d, _p in below)):
                seen[network] += 1
                end: End = {"host": member.name, "name": interface["name"], "address": address, "mtu": interface["mtu"]}
                rails[network, seen[network]].append({**end, "ports": below})
    return rails


def _subnets(fleet: Fleet, members: list[Member], devices: list[str]) -> _Rails:
    rails: _Rails = defaultdict(list)
    for member in members:
        seen: Counter[Hashable] = Counter()
        named = functions.pairs(each for each in member.devices() if each["name"] in devices)
        for pair, subnet, end in verbs_ends(fleet, member, named if devices else functions.cables(member.devices())):
            if pair[1]["state"] == "ACTIVE":
                seen[subnet] += 1
                rails[subnet, seen[subnet]].append(end)
    return rails


def verbs_ends(
    fleet: Fleet, member: Member, pairs: list[functions.Pair]
) -> Iterator[tuple[functions.Pair, Hashable, End]]:
    """Each port with its subnet, which is an index into the fleet's if a survey saw the port."""
    own = {port: (a, n) for port, a, n in reversed(list(by_port(member))) if "." in a}
    for device, port in pairs:
        native = functions.function_of(device, port) in functions.DATA
        subnet = fleet.place.get(port["guid"] or "", (port.get("subnet_prefix"), port["sm_lid"]))
        address, network = own.get((device["name"], port["number"]), (None, None))
        end: End = {
            "host": member.name,
            "name": functions.place(device, port),
            "ports": [(device["name"], port["number"])],
            "rate_gbps": _rate(member, (device, port)) if native else None,
            "address": address,
            "network": network,
            "fallback": member.management_address or member.system.get("hostname") or member.name,
        }
        yield (device, port), subnet if native else "ethernet", end


def meeting_address(client: End, server: End, roce: str | None) -> str:
    """The programs meet over TCP first, on any network that both hosts have."""
    shared = server["address"] if server["network"] == client["network"] else None
    return roce or shared or server["fallback"]


def _rate(member: Member, pair: functions.Pair) -> float | None:
    """Each slot of a Socket Direct card is built to carry its share of the link."""
    cable, rate = pair[1].get("fabric_port") or functions.place(*pair), pair[1]["rate_gbps"]
    halves = sum(
        port["fabric_port"] == cable for _device, port in functions.having(member.devices(), functions.SOCKET_DIRECT)
    )
    return rate / (halves + 1) if rate and halves else rate


def mark_slow(tests: list[Test]) -> None:
    """A bandwidth test is slow against the link's rate, or against the other pairs with that rate."""
    alike: dict[float, list[Test]] = defaultdict(list)
    for test in tests:
        if test["gbps"] is not None and test["outcome"] in (PASSED, SLOW):
            rate = min(test[side]["rate_gbps"] or 0 for side in SIDES)
            if rate:
                alike[rate].append(test)
    for rate, group in alike.items():
        usual = median(test["gbps"] or 0 for test in group)
        for test in group:
            if (test["gbps"] or 0) < max(rate * SHARE_OF_RATE, usual * SHARE_OF_PEERS):
                detail = f"{test['gbps']:g} Gb/s on links of {rate:g}; the median is {usual:g}"
                test["outcome"], test["detail"] = SLOW, detail


def role(test: Test, side: Side) -> tuple[str, str, str, str]:
    """A port can be a good client and a bad server, as behind a firewall."""
    return test["test"], side, test[side]["host"], test[side]["name"]


def retests(tests: list[Test]) -> list[Test]:
    good: dict[tuple[str, int | None, str], list[End]] = defaultdict(list)
    for test in tests:
        for side in SIDES if test["outcome"] == PASSED else ():
            good[test["test"], test["rail"], side].append(test[side])
    busy: set[tuple[bool, int, str]] = set()
    found: list[Test] = []
    for test in tests:
        if test["outcome"] not in (FAILED, SLOW) or test["fault"]:
            continue
        ping, pair = test["test"] == PING, {test[side]["host"] for side in SIDES}
        for side, other in zip(SIDES, reversed(SIDES), strict=True):
            for turn, partner in _offers(good[test["test"], test["rail"], other], len(found)):
                slots = {(ping, turn, test[side]["host"]), (ping, turn, partner["host"])}
                if partner["host"] not in pair and busy.isdisjoint(slots):
                    busy |= slots
                    ends = {side: test[side], other: partner}
                    turn += 0 if ping else RETEST_ROUNDS
                    found.append(_test(test["test"], test["rail"], turn, ends["client"], ends["server"]))
                    break
    return found


def _offers(partners: list[End], start: int) -> Iterator[tuple[int, End]]:
    """A few partners for each round, so that the search stays linear."""
    for turn in range(RETEST_ROUNDS):
        for step in range(min(len(partners), 8)):
            yield turn, partners[(start + step) % len(partners)]
