# SPDX-License-Identifier: GPL-3.0-or-later
"""Pass each round on to the hosts through the run's store, with a start that all of them can make."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import TypedDict

from ...module_utils._accept.load import TIMETABLE, Orders
from ...module_utils._accept.perftest import Reading
from ...module_utils._accept.readiness import Idleness, Setup
from ...module_utils._fabric.traffic import Place
from ...module_utils._facts.types import Counters
from .._core.store import RUN, Key, Store
from .run import Dropout, Run

# A round that a host was too late for is called off, and begun again with more notice.
MOST_REPEATS, LEAST_NOTICE = 2, 5
# In a long round Ansible visits every host now and then. One that misses a few visits ends its load.
SHORTEST_INTERVAL, MOST_VISITS, INTERVALS_A_LEASE = 30, 120, 4


class Answer(TypedDict, total=False):
    """What a host has said since the last plan. `reached` is when, and `ahead` how far its clock is ahead of ours."""

    dropout: Dropout
    reached: float
    ahead: float
    setup: Setup
    pid: int
    late: bool
    readings: list[Reading]
    counters: dict[str, Counters]


@dataclass
class State:
    """`hosts` were given work at the time `asked`. `slowest` is the longest that it has taken to reach them all.

    `visits` are in seconds from the start of the round.
    """

    run: Run
    hosts: list[str]
    asked: float
    slowest: float = 0
    repeats: int = 0
    visits: list[float] = field(default_factory=list)
    ahead: dict[str, float] = field(default_factory=dict)


STATE: Key[State] = Key("accept-state")
PORTS: Key[list[Place]] = Key("accept-ports")
IDLENESS: Key[Idleness] = Key("accept-idleness")
ORDERS: Key[Orders] = Key("accept-orders")
ANSWER: Key[Answer] = Key("accept-answer")
MAY_CALL_OFF: Key[bool] = Key("accept-may-call-off")
CALLED_OFF: Key[bool] = Key("accept-called-off")


def begin(store: Store, run: Run) -> None:
    ports: dict[str, list[Place]] = defaultdict(list)
    for rail in run.layout.rails:
        ports[rail.host] += rail.end["ports"]
    for host, own in ports.items():
        store.save(PORTS, host, own)
    store.save(STATE, RUN, State(run, list(ports), time.time()))


def clock_ahead(ours: tuple[float, float], theirs: tuple[float, float]) -> float:
    """The module ran between our two readings. If its own two fit in between, the clocks agree."""
    least, most = theirs[1] - ours[1], theirs[0] - ours[0]
    return 0 if least <= 0 <= most else (least + most) / 2


def visits(notice: float, longest: float, slowest: float) -> tuple[float, list[float]]:
    """The lease, and the visits that keep it until the round is over."""
    interval = max(SHORTEST_INTERVAL, 2 * slowest, longest / MOST_VISITS)
    lease = INTERVALS_A_LEASE * interval
    needed = math.ceil((notice + longest - lease) / interval)
    return lease, [round(number * interval - notice, 1) for number in range(1, needed + 1)]


def plan(store: Store) -> State:
    """Take the hosts' answers in, and give out the next round. There is none if the state has no `hosts`."""
    state = store.load(STATE)
    run, answers = state.run, {host: store.find(ANSWER, host) or Answer() for host in state.hosts}
    for host in state.hosts:
        store.drop(ANSWER, host)
        store.drop(ORDERS, host)
    again = bool(store.find(CALLED_OFF))
    store.drop(CALLED_OFF)
    reached = max((answer.get("reached", 0) for answer in answers.values()), default=0)
    state.slowest = max(state.slowest, reached - state.asked)
    _take(state, answers, again)
    if again:
        state.repeats += 1
        run.rounds.pop()
    current = run.next_round()
    jobs = run.jobs() if current else {}
    state.hosts, state.asked = list(jobs), time.time()
    notice = (2 + state.repeats) * state.slowest + LEAST_NOTICE
    longest = max(TIMETABLE.values()) + (current.seconds if current else 0) + run.options["timeout"]
    lease, state.visits = visits(notice, longest, state.slowest)
    for host, own in jobs.items():
        orders: Orders = {
            "start": state.asked + notice + state.ahead[host],
            "duration": run.rounds[-1].seconds,
            "timeout": run.options["timeout"],
            "lease": lease,
            "user": run.options["user"],
            "jobs": own,
        }
        store.save(ORDERS, host, orders)
    store.save(MAY_CALL_OFF, RUN, state.repeats < MOST_REPEATS)
    store.save(STATE, RUN, state)
    return state


def late(store: Store) -> None:
    if store.load(MAY_CALL_OFF):
        store.save(CALLED_OFF, RUN, True)


def _take(state: State, answers: dict[str, Answer], called_off: bool) -> None:
    run = state.run
    for host, answer in answers.items():
        if "setup" in answer:
            run.setups[host], run.before[host], state.ahead[host] = answer["setup"], answer["counters"], answer["ahead"]
        elif "counters" in answer:
            run.after[host] = answer["counters"]
        if "dropout" in answer:
            run.dropouts[host] = answer["dropout"]
        elif answer.get("late") and not called_off:
            run.dropouts[host] = Dropout("Ansible reached it too late for a round")
        elif not (called_off or "setup" in answer or "readings" in answer):
            run.dropouts[host] = Dropout("it left the run")
    if run.rounds and not called_off:
        run.record({host: answer["readings"] for host, answer in answers.items() if "readings" in answer})
