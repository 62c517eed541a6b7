# SPDX-License-Identifier: GPL-3.0-or-later
"""The locked-memory limit that running services really have."""

import re
from typing import Dict, List, Optional

from .._facts.observation import Known
from .._system.host import Host
from .._typing import TypedDict


class Options(TypedDict):
    services: List[str]


class Probe(TypedDict):
    """Unit to soft limit in bytes, -1 for unlimited. A service that is not running is left out."""

    memlock: Dict[str, int]


def probe(host: Host, facts: Known, options: Options) -> Probe:
    limits = {name: _soft_limit(host, facts["units"][name]["pid"]) for name in options["services"]}
    return {"memlock": {name: limit for name, limit in limits.items() if limit is not None}}


def _soft_limit(host: Host, pid: Optional[int]) -> Optional[int]:
    limits = host.read(f"/proc/{pid}/limits") if pid else None
    match = re.search(r"^Max locked memory\s+(\w+)", limits or "", re.M)
    if not match:
        return None
    return -1 if match.group(1) == "unlimited" else int(match.group(1))
