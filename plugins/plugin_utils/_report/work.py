# SPDX-License-Identifier: GPL-3.0-or-later
"""The work list: what a technician has to do, by switch and port."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils._findings.finding import INFO, Finding
from .._fabric import held, model
from .._fabric.cabling.wiring import Wiring
from .._fabric.fleet import Fleet, Subnet
from .._fabric.model import Fabric, Link, Step
from .._hostlist import natural

_SLOW = "Slow: reseat both ends, then replace the cable to {far}"
_HELD = "Leave the cable to {far}, and correct the port's settings: {evidence}"
_ACTIONS = {
    "cable-slow": _SLOW,
    "cable-slowed": _SLOW,
    "cable-errors": "Errors: clean and reseat both ends, then replace the cable to {far}",
    "cable-vanished": "No link: connect it to {far}",
    "cable-moved": "Put back the cable to {far}, which {evidence}",
}
# Where a repair has the same port, it says this already.
_OF_THE_SNAPSHOT = ("cable-vanished", "cable-moved")


class Job(NamedTuple):
    port: str
    action: str
    id: str
    severity: str


def by_switch(fabric: Fabric, findings: list[Finding]) -> list[tuple[str, list[Job]]]:
    jobs: dict[str, list[Job]] = defaultdict(list)
    for finding, step in _steps(fabric, [finding for finding in findings if finding["severity"] != INFO]):
        jobs[step["device"]].append(Job(step["port"], step["action"], finding["id"], finding["severity"]))
    return [(name, sorted(jobs[name], key=lambda job: natural(job.port))) for name in sorted(jobs, key=natural)]


def _steps(fabric: Fabric, findings: list[Finding]) -> Iterator[tuple[Finding, Step]]:
    repaired = set()
    for finding in (each for each in findings if "repair" in each):
        repair = finding["repair"]
        repaired |= {(link["a"]["guid"], link["a"]["port"]) for link in repair["wrong"] + repair["wanted"]}
        yield from ((finding, step) for step in repair["steps"])
    on_cables = [each for each in findings if "link" in each and each["id"] in _ACTIONS]
    if not on_cables:
        return
    wiring = Wiring(Fleet(subnets=[Subnet("", fabric)]))
    links = {model.link_key(link): link for link in fabric["links"]}
    for finding in on_cables:
        link: Link = finding.get("was") or links[finding["link"]]
        near, far = (
            (end["guid"] if end["guid"] in wiring.nodes else _absent(wiring, end), end["port"])
            for end in (link["a"], link["b"])
        )
        if finding["id"] not in _OF_THE_SNAPSHOT or near not in repaired:
            wording = _HELD if finding["cause"] == held.CAUSE else _ACTIONS[finding["id"]]
            action = wording.format(far=wiring.text(far), evidence=finding["evidence"])
            yield finding, wiring.step(near, action)


def _absent(wiring: Wiring, end: model.End) -> str:
    label = model.switch_label(end["description"]) if end["type"] == model.SWITCH else end["description"]
    return wiring.add_absent(end["type"], label or end["guid"])
