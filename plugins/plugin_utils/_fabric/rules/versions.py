# SPDX-License-Identifier: GPL-3.0-or-later
"""Versions that are known not to work, and the odd switch out. Versions that nobody has tested are no fault."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ....module_utils._findings.finding import ERROR, FABRIC, WARNING, Found, Kind
from ..._hostlist import fold
from ..._versions.rows import BROKEN
from ..fleet import Fleet
from ..versions import VersionRow, odd_switches, switch_name

VERSIONS_BROKEN = Kind(
    "versions-incompatible",
    FABRIC,
    ERROR,
    "The vendor or ib_compatibility says that a driver, an adapter and a switch's firmware do not work together.",
    "These versions are known not to work.",
    "Change one of them: the driver with upgrade.yml, or an adapter's firmware with `ib_adapter_firmware`. "
    "The source says more.",
)
ODD_SWITCH = Kind(
    "odd-switch-firmware",
    FABRIC,
    WARNING,
    "A switch differs from the majority of those of its model.",
    "Most switches of this model run another firmware.",
    "Bring them to one version, through UFM, the switch's own software or the maker's tool.",
)


def check(fleet: Fleet) -> Iterator[Found]:
    for switch, share in odd_switches(fleet):
        yield ODD_SWITCH.found(switch_name(switch), f"{switch['firmware']}, where {share}", ports=[switch["guid"]])
    alike: dict[tuple[str, str | None], list[VersionRow]] = defaultdict(list)
    for row in fleet.versions:
        if row["answer"] == BROKEN:
            alike[_what(row), row["source"]].append(row)
    for (what, source), rows in alike.items():
        switches = {name for row in rows if "switch" in row["about"] for name in row["switches"]}
        # A switch that is bad by itself is not the fault of the hosts on it.
        hosts = [host for row in rows if row["about"] != ["switch"] for host in row["hosts"]]
        yield VERSIONS_BROKEN.found(fold(switches), f"{what}: known not to work ({source})", hosts, ports=switches)


def _what(row: VersionRow) -> str:
    firmware = row["adapter_firmware"] and f"firmware {row['adapter_firmware']}"
    words = {
        "driver": (row["stack"], row["driver"]),
        "adapter": (row["adapter"] or "adapter", firmware),
        "switch": ("switch firmware", row["switch_firmware"]),
    }
    return " with ".join(" ".join(filter(None, words[part])) for part in row["about"])
