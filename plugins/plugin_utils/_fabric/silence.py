# SPDX-License-Identifier: GPL-3.0-or-later
"""The queries of a discovery that got no answer, and where in the fabric their paths lead."""

from __future__ import annotations

import re
from typing import NamedTuple

from . import model
from .model import End, Fabric

NO_ANSWER = "No answer came from"
_NODE_INFO = 0x11
# Many nodes lack this attribute of NVIDIA's, and the discovery does without it.
_EXTENDED_PORT_INFO = 0xFF90
_MOST_NOTES = 50
_COMPLAINT = re.compile(r"umad \(DR path slid \d+; dlid \d+; 0((?:,\d+)*) Attr 0x([0-9a-f]+):\d+\) bad status")


class Query(NamedTuple):
    """`path` has the port by which it leaves each node. One that is `first` asks what is at the end of a cable."""

    path: tuple[int, ...]
    first: bool


def query(line: str) -> Query | None:
    found = _COMPLAINT.search(line)
    if not found or int(found[2], 16) == _EXTENDED_PORT_INFO:
        return None
    return Query(tuple(map(int, found[1].split(",")[1:])), int(found[2], 16) == _NODE_INFO)


def notes(fabric: Fabric, queries: list[Query]) -> list[str]:
    if not queries:
        return []
    far = {
        (near["guid"], near["port"]): other
        for link in fabric["links"]
        for near, other in ((link["a"], link["b"]), (link["b"], link["a"]))
    }
    origin = model.by_guid(fabric).get(fabric["origin"] or "")
    start: End | None = None
    if origin:
        start = {"type": origin["type"], "guid": origin["guid"], "port": 0, "description": origin["description"]}
    places = list(dict.fromkeys(_place(each, start, far) for each in dict.fromkeys(queries)))
    rest = [f"{len(places) - _MOST_NOTES} more places"] if len(places) > _MOST_NOTES else []
    return [f"{NO_ANSWER} {place}." for place in places[:_MOST_NOTES] + rest]


def _place(asked: Query, here: End | None, far: dict[tuple[str, int], End]) -> str:
    """A port list does not say where it started, so there the path is all that is known."""
    route = "the directed route " + ",".join(map(str, (0, *asked.path)))
    for port in asked.path[:-1]:
        here = here and far.get((here["guid"], port))
    if not here or not asked.path:
        return f"the end of {route}"
    beyond = None if asked.first else far.get((here["guid"], asked.path[-1]))
    what = f'"{beyond["description"]}"' if beyond else "what is"
    return f"{what} cabled to {model.end_text({**here, 'port': asked.path[-1]})}, on {route}"
