# SPDX-License-Identifier: GPL-3.0-or-later
"""The fleet rules."""

from __future__ import annotations

from ...module_utils._findings.engine import judge
from ...module_utils._findings.finding import Finding
from .fleet import Fleet
from .rules import (
    cables,
    changes,
    duplicates,
    managers,
    odd,
    pattern,
    plan,
    presence,
    run,
    traffic,
    ufm,
    upstream,
    versions,
)

RULES = (run, managers, presence, duplicates, cables, changes, plan, pattern, odd, versions, traffic, upstream, ufm)


def diagnose(fleet: Fleet, across: bool = True) -> list[Finding]:
    """Without `across`, only what each host reported of itself."""
    return judge(RULES, fleet) if across else run.own_findings(fleet)
