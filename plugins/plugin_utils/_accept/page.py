# SPDX-License-Identifier: GPL-3.0-or-later
"""The result as one HTML file that loads nothing else, in the style of the doctor's report."""

from __future__ import annotations

import base64
import hashlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import jinja2

from ...module_utils._facts.error_counters import growth
from .._hostlist import fold
from .._report.document import groups
from .._report.terminal import host_text
from . import document
from .document import FAIL, PASS, Acceptance, HostRow

_DIRECTORY = Path(__file__).parent
_REPORT = _DIRECTORY.parent / "_report"
BINS = 50


class Bar(NamedTuple):
    """The pairs that got about `percent` of their ports' capacity."""

    percent: int
    passed: int
    failed: int


def render(result: Acceptance) -> str:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(hosts=host_text, figure=_figure)
    script = (_REPORT / "page.js").read_text(encoding="utf-8")
    hosts = sorted(result["hosts"], key=lambda host: host["verdict"] == PASS)
    return environment.from_string((_DIRECTORY / "page.html.j2").read_text(encoding="utf-8")).render(
        result=result,
        headline=document.headline(result),
        overview=document.overview(result),
        groups=groups(result["findings"]),
        waived=groups(result["waived"]),
        rows=[_row(host) for host in hosts],
        bars=_bars(result),
        thresholds=_thresholds(result),
        versions=_versions(result),
        style="".join((folder / "page.css").read_text(encoding="utf-8") for folder in (_REPORT, _DIRECTORY)),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.1f}" if value >= 100 else f"{value:.2f}" if value >= 1 else f"{value:.4f}"


def _row(host: HostRow) -> dict[str, str]:
    ports = host["ports"]
    read = [(port["errors_before"], port["errors_after"]) for port in ports]
    grown = [growth(before, after) for before, after in read if before and after and set(after.values()) != {None}]
    return {
        "Host": host["name"],
        "Result": host["verdict"],
        "Findings": ", ".join(host["findings"]),
        "Ports proven": f"{sum(port['verdict'] == PASS for port in ports)} of {len(ports)}",
        "Least sent, Gb/s": _figure(min(filter(None, (port["sent_gbps"] for port in ports)), default=None)),
        "Least received": _figure(min(filter(None, (port["received_gbps"] for port in ports)), default=None)),
        "Most latency, µs": _figure(max(filter(None, (port["latency_usec"] for port in ports)), default=None)),
        "New errors": str(sum(sum(each.values()) for each in grown)) if grown else "not read",
        "Memory": ", ".join(sorted({"GPU" if port["gpu"] else "host" for port in ports if port["sent_gbps"]})),
        "Switch": fold(port["switch"] for port in ports if port["switch"]),
    }


def _bars(result: Acceptance) -> list[Bar]:
    pairs = [pair for each in result["rounds"] if not each["retest"] for pair in each["pairs"] if pair["capacity_gbps"]]
    bins = Counter(
        (min(int(BINS * (pair["gbps"] or 0) / pair["capacity_gbps"]), BINS - 1), pair["verdict"]) for pair in pairs
    )
    return [Bar(100 * index // BINS, bins[index, PASS], bins[index, FAIL]) for index in sorted({n for n, _v in bins})]


def _thresholds(result: Acceptance) -> list[tuple[str, str, str]]:
    given = result["thresholds"]
    floor = ("Bandwidth", f"at least {given['rate_share']:.1%} of the link's data rate", "ib_accept_rate_share")
    if given["min_gbps"] is not None:
        floor = ("Bandwidth", f"at least {given['min_gbps']:g} Gb/s", "ib_accept_min_gbps")
    return [
        floor,
        ("", f"at least {given['peer_share']:.1%} of the peers' median", "ib_accept_peer_share"),
        ("", f"across the spines {given['spine_share']:.1%} of that, or the uplinks' share", "ib_accept_spine_share"),
        ("Latency", f"at most {given['max_latency']:g} µs", "ib_accept_max_latency"),
        ("", f"at most {given['latency_factor']:g} times the peers' median", "ib_accept_latency_factor"),
        ("Errors and warnings", "none" + "".join(f", except {each}" for each in given["waive"]), "ib_accept_waive"),
    ]


def _versions(result: Acceptance) -> list[tuple[str, str, str]]:
    found: dict[tuple[str, str], list[str]] = {}
    for host in result["hosts"]:
        own = host["versions"]
        named = [("Kernel", own["kernel"]), ("Stack", own["stack"]), ("perftest", own["perftest"])]
        for part, version in [*named, *(("Firmware", each) for each in own["firmware"])]:
            if version:
                found.setdefault((part, version), []).append(host["name"])
    return [
        *((part, version, host_text(hosts)) for (part, version), hosts in sorted(found.items())),
        ("ibstack.infiniband", result["versions"]["collection"], "the controller"),
        ("ansible-core", result["versions"]["ansible"], "the controller"),
    ]
