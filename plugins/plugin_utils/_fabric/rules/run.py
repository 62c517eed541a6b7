# SPDX-License-Identifier: GPL-3.0-or-later
"""How the run itself went on each host."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from ....module_utils._findings.engine import judge
from ....module_utils._findings.finding import ERROR, FABRIC, INFO, WARNING, Finding, Found, Kind
from ..fleet import FAILED, REFUSED, UNREACHABLE, Fleet

HOST_UNREACHABLE = Kind(
    "host-unreachable",
    FABRIC,
    ERROR,
    "A host of the run does not answer.",
    "Ansible could not reach the host, so nothing on it was checked.",
    "Check its power, its management network and ssh, then run again with --limit.",
)
HOST_REFUSED = Kind(
    "host-refused",
    FABRIC,
    ERROR,
    "The settings of a host were refused.",
    "The inventory asks for something that this host cannot have.",
    "Change the variable that the message names, then run again.",
)
HOST_FAILED = Kind(
    "host-failed",
    FABRIC,
    ERROR,
    "A task failed on a host.",
    "A task failed, and the rest of the run left this host out.",
    "Read the task's message above, fix its cause and run again with --limit.",
)
REBOOT_DUE = Kind(
    "reboot-due",
    FABRIC,
    WARNING,
    "A role's plan waits for a reboot.",
    "A change takes effect only after a reboot.",
    "Reboot the host, or run site.yml with ib_reboot=true.",
)
NOTICE = Kind("notice", FABRIC, INFO, "A role has something to tell that needs no action from it.", "", "")
_BY_STATUS = {UNREACHABLE: HOST_UNREACHABLE, REFUSED: HOST_REFUSED, FAILED: HOST_FAILED}


def own_findings(fleet: Fleet) -> list[Finding]:
    """What each host reported of itself. It is all that site.yml needs, which so loads no other rule."""
    return judge([sys.modules[__name__]], fleet)


def check(fleet: Fleet) -> Iterator[Found]:
    for name, member in fleet.members.items():
        if member.status in _BY_STATUS:
            for reason in member.reasons or [""]:
                yield _BY_STATUS[member.status].found("", reason, [name])
        for finding in member.findings:
            yield Found(NOTICE, {**finding, "hosts": [name]}, frozenset())
        for reason in member.reboot:
            yield REBOOT_DUE.found("", reason, [name])
        for role, text in member.notices:
            yield NOTICE.found(role, text, [name])
