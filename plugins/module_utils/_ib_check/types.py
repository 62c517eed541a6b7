# SPDX-License-Identifier: GPL-3.0-or-later
"""What the role tells the command, and what the command finds."""

from typing import TYPE_CHECKING, Callable, List, Optional

from .._findings.finding import Finding
from .._typing import TypedDict

if TYPE_CHECKING:
    from .._findings.node import Expect

FORMAT = 1


class Settings(TypedDict):
    """`expect` imports the rules, so it is called only where they run. `interval` is the timer's, if there is one."""

    expect: Optional[Callable[[], "Expect"]]
    ask_manager: bool
    timeout: float
    interval: Optional[int]
    slurm_path: str


class Verdict(TypedDict):
    """`since` is the age in seconds of the counters that it was compared with."""

    findings: List[Finding]
    ports_expected: Optional[int]
    ports_active: Optional[int]
    rate_expected_gbps: Optional[float]
    since: Optional[float]


class Report(Verdict):
    """`unchecked` says why there is no verdict. `hung` is the file of an adapter that gave no answer."""

    format: int
    time: float
    unchecked: Optional[str]
    hung: Optional[str]


def having(report: Verdict, severity: str) -> List[Finding]:
    return [each for each in report["findings"] if each["severity"] == severity]
