# SPDX-License-Identifier: GPL-3.0-or-later
"""A report for people, for programs, and for node_exporter's textfile collector."""

from typing import Callable, Dict, List, Mapping, Optional, Sequence, Tuple

from .._findings.finding import ERROR, SEVERITIES, WARNING, Finding, count
from .types import Report, Settings, having

Sample = Tuple[Mapping[str, str], Optional[float]]
BYTES_PER_GIGABIT = 125000000


def as_text(report: Report, settings: Settings) -> str:
    if report["unchecked"]:
        return f"Not checked: {report['unchecked']}\n"
    alike: Dict[Tuple[str, ...], List[Finding]] = {}
    for each in report["findings"]:
        alike.setdefault((each["severity"], each["id"], each["evidence"], each["cause"], each["fix"]), []).append(each)
    lines = []
    for (severity, name, evidence, cause, fix), findings in alike.items():
        subjects = ", ".join(each["subject"] for each in findings)
        lines += [f"{severity} {name}: {subjects}: {evidence}", f"  {cause}", f"  {fix}"]
    totals = ", ".join(count(len(having(report, severity)), severity) for severity in (ERROR, WARNING))
    ports = f"{report['ports_active']} of {count(report['ports_expected'] or 0, 'expected port')} ACTIVE"
    since = report["since"]
    counters = "No earlier counters to compare with" if since is None else f"Counters compared over {since:.0f} s"
    return "\n".join([*lines, f"{totals}. {ports}. {counters}.\n"])


def as_json(report: Report, settings: Settings) -> str:
    import json

    return json.dumps(report, indent=1, sort_keys=True) + "\n"


def as_prometheus(report: Report, settings: Settings) -> str:
    """No counters: node_exporter has its own. After a run that could not check, no count of findings either."""
    checked, rate = not report["unchecked"], report["rate_expected_gbps"]
    kinds = sorted({(each["id"], each["severity"], each["subject"]) for each in report["findings"]})
    found: List[Sample] = [(dict(zip(("id", "severity", "subject"), kind)), 1) for kind in kinds]
    totals: List[Sample] = [({"severity": each}, len(having(report, each))) for each in SEVERITIES if checked]
    single = (
        ("check_success", "Whether the last run could check the host.", int(checked)),
        ("check_last_run_timestamp_seconds", "When the last run ended.", report["time"]),
        ("check_interval_seconds", "The pause between two runs of the timer.", settings["interval"]),
        ("ports_expected", "The ports that the host should have.", report["ports_expected"]),
        ("ports_active", "The expected ports that are ACTIVE.", report["ports_active"]),
        (
            "expected_rate_bytes_per_second",
            "The least rate of a link.",
            round(rate * BYTES_PER_GIGABIT) if rate else None,
        ),
    )
    return "".join(
        [
            *(_gauge(name, meaning, [({}, value)]) for name, meaning, value in single),
            _gauge("findings", "How many findings the host has.", totals),
            _gauge("finding", "A finding that the host has now.", found),
        ]
    )


def _gauge(name: str, meaning: str, samples: Sequence[Sample]) -> str:
    lines = [f"ibstack_{name}{_labels(labels)} {value}\n" for labels, value in samples if value is not None]
    return f"# HELP ibstack_{name} {meaning}\n# TYPE ibstack_{name} gauge\n{''.join(lines)}" if lines else ""


def _labels(labels: Mapping[str, str]) -> str:
    escapes = {ord("\\"): "\\\\", ord('"'): '\\"', ord("\n"): "\\n"}
    pairs = ",".join(f'{name}="{value.translate(escapes)}"' for name, value in labels.items())
    return "{" + pairs + "}" if pairs else ""


FORMATS: Dict[str, Callable[[Report, Settings], str]] = {"text": as_text, "json": as_json, "prometheus": as_prometheus}
