# SPDX-License-Identifier: GPL-3.0-or-later
"""Pass the traffic tests on to the hosts through the run's store, and take their results back."""

from __future__ import annotations

from collections import defaultdict
from typing import TypedDict, cast

from ...module_utils._fabric.traffic import Job, Result
from .._core.store import RUN, Key, Store
from . import traffic
from .options import Options
from .traffic import FAILED, NOT_RUN, PING, TRAFFIC, Test


class Jobs(TypedDict):
    serve: list[Job]
    send: dict[int, Test]
    lifetime: float


class Pass(TypedDict):
    tests: list[Test]
    hosts: list[str]


PASS: Key[Pass] = Key("traffic-pass")
JOBS: Key[Jobs] = Key("traffic-jobs")
SERVERS: Key[list[Result]] = Key("traffic-servers")
RESULTS: Key[list[Result]] = Key("traffic-results")
COMPLAINTS: Key[list[Result]] = Key("traffic-complaints")
# Ansible's own time for one host's task, with room to spare.
_SECONDS_A_TASK = 15


def begin(store: Store, tests: list[Test], options: Options, forks: int) -> list[int]:
    """Returns the rounds."""
    jobs: dict[str, Jobs] = defaultdict(lambda: {"serve": [], "send": {}, "lifetime": 0})
    for index, test in enumerate(tests):
        if test["outcome"] is None:
            jobs[test["client"]["host"]]["send"][index] = test
            job: Job = {"id": index, "test": test["test"], "ports": test["server"]["ports"]}
            if test["test"] != PING:
                jobs[test["server"]["host"]]["serve"].append({**job, "tcp_port": options["traffic_port"]})
    rounds = sorted({test["round"] or 0 for test in tests if test["outcome"] is None})
    # A server must outlast the worst case, in which every test before its own hangs.
    most = max((len(each["send"]) for each in jobs.values()), default=0)
    waves = -(-len(jobs) // max(forks, 1))
    lifetime = waves * (len(rounds) + 1) * (most * options["traffic_timeout"] + _SECONDS_A_TASK)
    for host, mine in jobs.items():
        store.save(JOBS, host, Jobs(serve=mine["serve"], send=mine["send"], lifetime=lifetime))
    store.save(PASS, RUN, Pass(tests=tests, hosts=list(jobs)))
    return rounds


def client_jobs(store: Store, host: str, turn: int) -> list[Job]:
    """The host's tests of one round, without those whose server did not start."""
    jobs: list[Job] = []
    mine = store.find(JOBS, host)
    for index, test in mine["send"].items() if mine else ():
        if test["round"] != turn:
            continue
        client, server = test["client"], test["server"]
        job: Job = {"id": index, "test": test["test"], "ports": client["ports"]}
        if test["test"] == PING:
            # Odd MTUs are a finding of their own.
            mtu = min(client["mtu"] or 0, server["mtu"] or 0)
            jobs.append({**job, "source": client["address"], "address": server["address"] or "", "mtu": mtu})
            continue
        for started in store.find(SERVERS, server["host"]) or ():
            if started["id"] == index and started["outcome"] is None:
                address = traffic.meeting_address(client, server, started["address"])
                jobs.append({**job, "address": address, "tcp_port": started["tcp_port"]})
    return jobs


def collect(store: Store) -> None:
    """Add the pass to the run's `traffic`."""
    current = store.load(PASS)
    tests = current["tests"]
    for host in current["hosts"]:
        for result in store.find(RESULTS, host) or ():
            tests[result.pop("id")].update(cast(Test, result))
    for host in current["hosts"]:
        for server in store.find(SERVERS, host) or ():
            if server["outcome"]:
                tests[server["id"]].update(
                    {"outcome": server["outcome"], "detail": server["detail"], "fault": "server"}
                )
        for complaint in store.find(COMPLAINTS, host) or ():
            if tests[complaint["id"]]["outcome"] == FAILED and not tests[complaint["id"]]["fault"]:
                tests[complaint["id"]].update({"fault": "server", "detail": f"the server said: {complaint['detail']}"})
        store.drop(JOBS, host)
        for key in (SERVERS, RESULTS, COMPLAINTS):
            store.drop(key, host)
    for test in tests:
        if test["outcome"] is None:
            test.update({"outcome": NOT_RUN, "detail": "one of the hosts left the run before the test"})
    everything = (store.find(TRAFFIC) or []) + tests
    traffic.mark_slow(everything)
    store.save(TRAFFIC, RUN, everything)
    store.save(PASS, RUN, Pass(tests=tests, hosts=[]))
