# SPDX-License-Identifier: GPL-3.0-or-later
"""What a host saw of its subnet after the load."""

from __future__ import annotations

from ...module_utils._accept.routes import Hop
from ...module_utils._fabric.survey import Survey
from .._fabric import model, parse
from .._fabric.fleet import Subnet
from .._fabric.model import Link
from .rounds import Pair


def subnet(before: Subnet, survey: Survey, seconds: float) -> Subnet | str:
    """The subnet as it is `seconds` later, or why its counters cannot be compared."""
    if "failure" in survey:
        return survey["failure"]
    problem = before.problems.get("counters") or survey["problems"].get("counters")
    if problem or not (before.errors and survey["errors"]):
        return problem or "no master subnet manager answered"
    return Subnet(before.name, parse.parse(survey["text"]), errors={**survey["errors"], "seconds": seconds})


def routes(where: Subnet, pairs: list[Pair], traced: list[list[Hop]]) -> dict[str, list[Link]]:
    """The cables between switches on each pair's way."""
    found = {}
    for pair, hops in zip(pairs, traced, strict=True):
        links = filter(None, (where.cables.get((guid, port)) for guid, port in hops))
        found[pair.key] = [link for link in links if link["a"]["type"] == link["b"]["type"] == model.SWITCH]
    return found
