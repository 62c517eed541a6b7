# SPDX-License-Identifier: GPL-3.0-or-later
"""Debian's control files, and the order of versions."""

import re
from typing import Dict, List, Optional, Tuple

# A need is a list of alternatives, each a name and the exact version, if one is asked for.
Need = List[Tuple[str, Optional[str]]]


RELATION = re.compile(r"([^\s(:]+)(?::\S+)?\s*(?:\(\s*([<=>]+)\s*([^\s)]+)\s*\))?")


def stanzas(text: str) -> List[Dict[str, str]]:
    """The paragraphs of a Debian control file."""
    found = []
    for paragraph in re.split(r"\n\s*\n", text):
        fields = dict(re.findall(r"^([\w-]+):[ \t]*(.*(?:\n[ \t].*)*)", paragraph, re.M))
        if fields:
            found.append(fields)
    return found


def relations(text: str) -> List[Need]:
    groups = [[RELATION.match(part.strip()) for part in group.split("|")] for group in text.split(",")]
    needs = [[(m.group(1), m.group(3) if m.group(2) == "=" else None) for m in group if m] for group in groups]
    return [need for need in needs if need]


def order(version: str) -> List[Tuple[int, str]]:
    """A sort key for the versions of one package."""
    return [(int(part), "") if part.isdigit() else (-1, part) for part in re.findall(r"\d+|[A-Za-z]+", version)]
