# SPDX-License-Identifier: GPL-3.0-or-later
"""The firmware on an adapter's flash, which sysfs does not show. devlink tells it even under lockdown."""

import json
from typing import Iterable, Optional

from .._system.host import Host
from .types import Device


def next_boot(host: Host, address: str) -> Optional[str]:
    answer = host.run(["devlink", "-j", "dev", "info", "pci/" + address], 10)
    try:
        return str(json.loads(answer.out)["info"]["pci/" + address]["versions"]["stored"]["fw.version"])
    except (ValueError, KeyError):
        return None


def add_next_boot(host: Host, devices: Iterable[Device]) -> None:
    for device in devices:
        if device["pci"] and not device["virtual_function"]:
            device["firmware_next_boot"] = next_boot(host, device["pci"])
