# SPDX-License-Identifier: GPL-3.0-or-later
"""Locked memory as the running slurmd has it, and so as jobs get it."""

from typing import Iterator

from ..finding import Found, Kind
from ..node import Node

LIMITED = Kind(
    "memlock-limited",
    "use",
    "warning",
    when="The running slurmd may lock less than half of the host's memory.",
    cause="Jobs inherit slurmd's limit and fail to register memory. limits.conf does not apply to services, "
    "and a new limit needs a restart.",
    fix="Run site.yml, or give the unit `LimitMEMLOCK=infinity`. Then run `systemctl restart slurmd`.",
)
UNKNOWN = Kind(
    "memlock-not-checked",
    "use",
    "info",
    when="slurmd runs and its limits cannot be read.",
    cause="/proc hides the process, or the capture leaves its limits out.",
    fix="Run the doctor on the host with `become`.",
)


def check(node: Node) -> Iterator[Found]:
    slurmd = node.services.get("slurmd")
    if not slurmd or not node.ports or slurmd["memlock_unlimited"]:
        return
    limit = slurmd["memlock_bytes"]
    if limit is None:
        yield UNKNOWN.found("slurmd", "its limits could not be read")
    elif slurmd["memory_bytes"] is None or limit < slurmd["memory_bytes"] / 2:
        yield LIMITED.found("slurmd", f"it may lock {limit // 1024} KiB")
