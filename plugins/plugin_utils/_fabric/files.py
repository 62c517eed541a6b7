# SPDX-License-Identifier: GPL-3.0-or-later
"""Saved fabrics on the controller: ibnetdiscover output, snapshots and reports."""

from __future__ import annotations

import codecs
import gzip
import json
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict, cast

from ...module_utils._system.state import StateError, Stored
from . import model, parse
from .model import Fabric, FabricError

FORMAT = 1
SNAPSHOT, REPORT = "ibstack.infiniband snapshot", "ibstack.infiniband report"
# JSON spells a fabric out at greater length than ibnetdiscover does.
_MAX_JSON = 4 * parse.MAX_BYTES
_END_KEYS = {"type", "guid", "port", "description"}


class Saved(TypedDict):
    """What a snapshot and a report have in common. `kind` is None for ibnetdiscover's own text."""

    kind: str | None
    time: str | None
    fabric: Fabric


def read(path: Path) -> Saved:
    """The file may be gzipped."""
    try:
        content = text(path)
        if not content.lstrip().startswith("{"):
            return {"kind": None, "time": None, "fabric": parse.parse(content)}
        return _stored(path, json.loads(content))
    except OSError as error:
        raise FabricError(f"{path} cannot be read: {error.strerror or error}. Give a file on the controller.") from None
    except (EOFError, zlib.error, json.JSONDecodeError) as error:
        raise FabricError(f"{path} is cut short or damaged: {error}. Copy or save it again.") from None
    except StateError as error:
        raise FabricError(str(error)) from None
    except FabricError as error:
        raise FabricError(f"{path}: {error}") from None


def text(path: Path) -> str:
    with open(path, "rb") as plain:
        packed = plain.peek(2)[:2] == b"\x1f\x8b"
        stream = gzip.GzipFile(fileobj=plain) if packed else plain
        start = stream.read(64)
        limit = _MAX_JSON if start.lstrip().startswith(b"{") else parse.MAX_BYTES
        data = b"" if os.fstat(plain.fileno()).st_size > limit else start + stream.read(limit)
        if len(data) > limit or (start and not data):
            parse.check_size(limit + 1)
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if wide else "utf-8-sig", "replace")


def _stored(path: Path, document: dict[str, Any]) -> Saved:
    if document.get("kind") not in (SNAPSHOT, REPORT):
        raise FabricError("This JSON is no snapshot or report of this collection. Give one, or ibnetdiscover output.")
    document = Stored(str(path), dict).upgrade(document)
    return {"kind": document["kind"], "time": document.get("time"), "fabric": checked(document.get("fabric"))}


def checked(fabric: Any) -> Fabric:
    """A fabric that came back from a file or a template."""
    sections = (*model.NODE_SECTIONS, "links", "notes")
    if not (
        isinstance(fabric, Mapping)
        and fabric.get("format") == model.FORMAT
        and all(isinstance(fabric.get(section), list) for section in sections)
        and all(isinstance(link, Mapping) and _has_ends(link) for link in fabric["links"])
        and all(
            isinstance(node, Mapping) and "guid" in node and "description" in node
            for node in model.nodes(cast(Fabric, fabric))
        )
    ):
        raise FabricError("This is no fabric. Pass the output of ibnetdiscover through ibstack.infiniband.ib_fabric.")
    return cast(Fabric, dict(fabric))


def _has_ends(link: Mapping[str, Any]) -> bool:
    return "rate_gbps" in link and all(isinstance(link.get(s), Mapping) and link[s].keys() >= _END_KEYS for s in "ab")


def snapshot_text(fabric: Fabric, time: str) -> str:
    return json.dumps({"format": FORMAT, "kind": SNAPSHOT, "time": time, "fabric": fabric}) + "\n"
