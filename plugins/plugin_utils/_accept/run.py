# SPDX-License-Identifier: GPL-3.0-or-later
"""One acceptance run: which round comes next, what each host is to do in it, and what came of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ...module_utils._accept.perftest import BANDWIDTH, PROGRAMS, Job, Reading
from ...module_utils._accept.readiness import Setup
from ...module_utils._facts.types import Counters
from .._fabric.traffic import meeting_address
from . import memory, retests, rounds
from .evidence import Evidence
from .options import Options
from .rails import Layout, Rail
from .rounds import LOAD_ROUNDS, SIDES, Pair

LONGEST_RETEST = 20


class Dropout(NamedTuple):
    """Why a host takes no further part. It is `busy` if it was refused for its jobs."""

    reason: str
    busy: bool = False


class Round(NamedTuple):
    number: int
    seconds: int
    pairs: list[Pair]


@dataclass
class Run:
    """`before` and `after` are the error counters, by host and port. Unless it `loads`, there is no round."""

    options: Options
    layout: Layout
    loads: bool = True
    setups: dict[str, Setup] = field(default_factory=dict)
    dropouts: dict[str, Dropout] = field(default_factory=dict)
    before: dict[str, dict[str, Counters]] = field(default_factory=dict)
    after: dict[str, dict[str, Counters]] = field(default_factory=dict)
    rounds: list[Round] = field(default_factory=list)
    _load: list[list[Pair]] | None = None

    def evidence(self) -> Evidence:
        return Evidence(self.layout.rails, [pair for each in self.rounds for pair in each.pairs], self.options)

    def next_round(self) -> Round | None:
        """It joins `rounds`. None when all is known, or no more can be learnt."""
        judgeable = self.options["min_gbps"] is not None
        rails = [rail for rail in self.layout.rails if rail.host not in self.dropouts and (rail.capacity or judgeable)]
        if self._load is None:
            self._load = rounds.load_rounds(rails, self.layout.uplinks, self.options["spine_share"])
        number, seconds = len(self.rounds) + 1, self.options["duration"]
        if number <= LOAD_ROUNDS:
            pairs = self._load[number - 1]
            pairs = [pair for pair in pairs if not any(pair.end(side).host in self.dropouts for side in SIDES)]
        elif number <= LOAD_ROUNDS + retests.MOST_RETESTS:
            pairs = rounds.pairs(
                retests.retest(rails, self.layout.uplinks, self.evidence()), number, self.layout.uplinks
            )
            seconds = min(seconds, LONGEST_RETEST)
        else:
            pairs = []
        if not (pairs and self.loads):
            return None
        self.rounds.append(Round(number, seconds, pairs))
        return self.rounds[-1]

    def gpu_access(self, host: str) -> memory.Access:
        gpus, setup = self.layout.gpus.get(host), self.setups.get(host)
        return memory.access(gpus, setup) if gpus and setup and self.options["gpu"] is not False else memory.Access()

    def gpu(self, rail: Rail) -> str | None:
        """The GPU whose memory a port is tested with."""
        usable = self.gpu_access(rail.host).via
        return self.layout.gpus[rail.host].nearest.get(rail.end["ports"][0][0]) if usable else None

    def jobs(self) -> dict[str, list[Job]]:
        """Those of the last round, by host."""
        found = defaultdict(list)
        for index, pair in enumerate(self.rounds[-1].pairs):
            server = self.setups[pair.receiver.host]["ports"][pair.receiver.name]
            address = meeting_address(pair.sender.end, pair.receiver.end, server["address"])
            for rail, test in ((pair.end(side), test) for side in SIDES for test in PROGRAMS):
                device, port = rail.end["ports"][0]
                job: Job = {
                    "pair": index,
                    "test": test,
                    "device": device,
                    "port": port,
                    "tcp_port": server["tcp_ports"][test],
                    "address": address if rail is pair.sender else None,
                    "gpu": self.gpu(rail),
                    "via": self.gpu_access(rail.host).via,
                }
                found[rail.host].append(job)
        return dict(found)

    def record(self, readings: Mapping[str, list[Reading]]) -> None:
        """Those of the last round, by host. A pair ran only if both its hosts saw the round to its end."""
        pairs = self.rounds[-1].pairs
        for pair in pairs:
            pair.ran = all(pair.end(side).host in readings for side in SIDES)
        for reading in (each for own in readings.values() for each in own):
            pair = pairs[reading["pair"]]
            if reading["own"]:
                pair.fault, pair.failure = "sender" if reading["client"] else "receiver", reading["detail"]
            if not reading["client"]:
                continue
            if reading["value"] is None:
                pair.failure = pair.failure or reading["detail"]
            elif reading["test"] == BANDWIDTH:
                pair.gbps = reading["value"]
            else:
                pair.usec = reading["value"]
