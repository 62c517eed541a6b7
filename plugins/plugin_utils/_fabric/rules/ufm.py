# SPDX-License-Identifier: GPL-3.0-or-later
"""What UFM says itself, where the survey is UFM's."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._findings.finding import ERROR, FABRIC, WARNING, Found, Kind
from ..fleet import Fleet

UNREAD = Kind(
    "ufm-not-read",
    FABRIC,
    ERROR,
    "The survey was to come from UFM, which gave none.",
    "No cable, switch or alarm was checked.",
    "Correct what the message says, or set ib_fabric_source: hosts.",
)
ALARM = Kind(
    "ufm-alarm",
    FABRIC,
    WARNING,
    "The survey comes from UFM, which has an alarm above the severity Info.",
    "UFM watches the error counters and the switches' hardware, and one of them has passed its threshold.",
    "Look at the alarm in UFM, and clear it there once its cause is fixed.",
)


def check(fleet: Fleet) -> Iterator[Found]:
    if fleet.ufm_failure:
        yield UNREAD.found("", fleet.ufm_failure)
    for alarm in (each for subnet in fleet.subnets for each in subnet.alarms if each["severity"] != "Info"):
        yield ALARM.found(alarm["subject"] or "", f"{alarm['severity']}: {alarm['reason'] or alarm['name']}")
