# SPDX-License-Identifier: GPL-3.0-or-later
"""The report as one HTML file that loads nothing else."""

from __future__ import annotations

import base64
import hashlib
import json
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any, cast

import jinja2

from ...module_utils._findings.node import addresses
from .._hostlist import fold
from . import versions, work
from .document import HostRow, Report, groups, headline, overview
from .picture import Picture
from .terminal import host_text

_DIRECTORY = Path(__file__).parent
_ORDER = ("error", "warning", "unchecked", "healthy")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["hosts"] = host_text
    return environment.from_string((_DIRECTORY / "page.html.j2").read_text(encoding="utf-8"))


def render(report: Report) -> str:
    picture = Picture(report["fabric"], report["findings"]) if report["fabric"] else None
    script = (_DIRECTORY / "page.js").read_text(encoding="utf-8")
    rows = [_row(host) for host in sorted(report["hosts"], key=lambda host: _ORDER.index(host["verdict"]))]
    columns = [column for column in rows[0] if any(row[column] for row in rows)] if rows else []
    return _template().render(
        report=report,
        headline=headline(report),
        overview=overview(report),
        groups=groups(report["findings"]),
        columns=columns,
        rows=[(row["Verdict"], [row[column] for column in columns]) for row in rows],
        version_columns=versions.COLUMNS,
        versions=[versions.cells(row) for row in report.get("versions", ())],
        picture=picture,
        work=work.by_switch(report["fabric"], report["findings"]) if report["fabric"] else [],
        # No `<` is left, so no description can end the element that holds this.
        picture_data=json.dumps(picture.data() if picture else [], separators=(",", ":")).replace("<", "\\u003c"),
        style=(_DIRECTORY / "page.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _listing(values: list[Any]) -> str:
    return ", ".join(str(value) for value in dict.fromkeys(values) if value is not None)


def _row(host: HostRow) -> dict[str, str]:
    up = [port for port in host["ports"] if port["physical_state"] == "LinkUp"]
    rates = sorted({each["rate_gbps"] for each in up or host["cables"] if each["rate_gbps"]})
    states = Counter(port["state"] for port in host["ports"])
    return {
        "Host": host["name"],
        "Verdict": host["verdict"],
        "Findings": ", ".join(host["findings"]),
        "Ports": ", ".join(f"{n} {state}" for state, n in states.items()) or str(len(host["cables"]) or ""),
        "Gb/s": ", ".join(f"{rate:g}" for rate in rates),
        "Switch": fold(cable["switch"] for cable in host["cables"]),
        "Firmware": _listing([port["firmware"] for port in host["ports"]]),
        "Stack": host["stack"] or "",
        "MTU": _listing([interface["mtu"] for interface in host["interfaces"]]),
        "Addresses": _listing([text for each in host["interfaces"] for text in addresses(cast(Any, each))]),
    }
