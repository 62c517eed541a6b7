# SPDX-License-Identifier: GPL-3.0-or-later
"""The installed packages, from dpkg's status file or from rpm."""

import re
from typing import Dict, List, Optional

from .._system.host import Host

Packages = Dict[str, List[str]]

_DPKG_FIELD = re.compile(r"^(Package|Status|Version): (.*)$", re.M)
_DPKG_PRESENT = ("installed", "triggers-awaited", "triggers-pending")
_RPM_QUERY = ["rpm", "-qa", "--nodigest", "--nosignature", "--qf", "%{NAME} %{VERSION}-%{RELEASE}\\n"]


def installed(host: Host) -> Optional[Packages]:
    """Name to versions, one for each installed copy; None if no database can be read.

    A deb that is only unpacked or half configured is not installed. Both databases count where a host has both.
    """
    parts = [part for part in (_from_dpkg(host), _from_rpm(host)) if part is not None]
    if not parts:
        return None
    merged: Packages = {}
    for part in parts:
        merged.update(part)
    return merged


def _from_dpkg(host: Host) -> Optional[Packages]:
    status = host.read("/var/lib/dpkg/status")
    if status is None:
        return None
    found: Packages = {}
    for stanza in status.split("\n\n"):
        fields = dict(_DPKG_FIELD.findall(stanza))
        if "Package" in fields and fields.get("Status", "").rpartition(" ")[2] in _DPKG_PRESENT:
            found.setdefault(fields["Package"], []).append(fields.get("Version", ""))
    return found


def _from_rpm(host: Host) -> Optional[Packages]:
    # Asking rpm on a host with no rpm database would create one.
    if not any(host.listdir(directory) for directory in ("/var/lib/rpm", "/usr/lib/sysimage/rpm")):
        return None
    answer = host.run(_RPM_QUERY)
    if answer.rc != 0:
        return None
    found: Packages = {}
    for line in answer.out.splitlines():
        name, _space, version = line.partition(" ")
        found.setdefault(name, []).append(version)
    return found
