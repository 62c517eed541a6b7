# SPDX-License-Identifier: GPL-3.0-or-later
"""Run rules, and keep the first causes. A rule is a module with its `Kind`s and `check`, which yields findings."""

from collections import defaultdict
from types import ModuleType
from typing import Dict, Iterable, List, Set

from .finding import FABRIC, LAYERS, SEVERITIES, Finding, Found, Kind

_ORDER = (*LAYERS, FABRIC)


def kinds(rules: Iterable[ModuleType]) -> List[Kind]:
    found = {value for rule in rules for value in vars(rule).values() if isinstance(value, Kind)}
    return sorted(found, key=lambda kind: (_ORDER.index(kind.layer), kind.id))


def judge(rules: Iterable[ModuleType], subject: object) -> List[Finding]:
    """The gravest findings first, and among them the lowest layer."""
    found = list({repr(each.said): each for rule in rules for each in rule.check(subject)}.values())
    found.sort(key=lambda each: (SEVERITIES.index(each.said["severity"]), _ORDER.index(each.kind.layer)))
    return [each.said for each in first_causes(found)]


def first_causes(found: List[Found]) -> List[Found]:
    """Whatever is left out follows from something that stays, even if rules explain each other in a circle."""
    at: Dict[str, List[int]] = defaultdict(list)
    for index, each in enumerate(found):
        for place in each.places:
            at[place].append(index)
    follows = []
    for each in found:
        near = {index for place in each.places for index in at[place]} if each.kind.explains else set()
        others = near if each.places or not each.kind.explains else range(len(found))
        follows.append({index for index in others if each.explains(found[index])})
    explained, kept = {index for indices in follows for index in indices}, []
    covered: Set[int] = set()
    for first in sorted(range(len(found)), key=explained.__contains__):
        chain = {first} - covered
        kept += list(chain)
        while chain:
            covered |= chain
            chain = {index for cause in chain for index in follows[cause]} - covered
    return [found[index] for index in sorted(kept)]
