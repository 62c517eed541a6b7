# SPDX-License-Identifier: GPL-3.0-or-later
"""The closing summary, and the two files on the controller."""

from __future__ import annotations

import json
from pathlib import Path

import yaml

from ...module_utils._findings.finding import ERROR
from .._core.roles import COLLECTION
from .._report import output, terminal
from .._report.document import groups
from . import document, page
from .document import PASS, Acceptance


def collection_version() -> str:
    """An installed collection has a manifest in place of galaxy.yml."""
    manifest = COLLECTION / "MANIFEST.json"
    if manifest.exists():
        return str(json.loads(manifest.read_bytes())["collection_info"]["version"])
    return str(yaml.safe_load((COLLECTION / "galaxy.yml").read_bytes())["version"])


def summary(result: Acceptance) -> list[tuple[str, str]]:
    """Each line with the severity that colours it."""
    lines = [("healthy" if result["verdict"] == PASS else ERROR, f"InfiniBand: {document.headline(result)}")]
    lines += [("", f"  {line}") for line in document.overview(result)]
    for group in groups(result["findings"])[: terminal.MOST_GROUPS]:
        lines += terminal._group(group)
    return terminal.printable(lines)


def write(result: Acceptance, directory: Path) -> list[str]:
    texts = {"accept.json": json.dumps(result) + "\n", "accept.html": page.render(result)}
    for name, text in texts.items():
        output.write(directory / name, text)
    return [str(directory / name) for name in texts]
