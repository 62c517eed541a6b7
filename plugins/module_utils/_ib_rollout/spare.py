# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether every subnet keeps a manager while this host is down."""

from typing import List, Optional

from .._facts import functions
from .._facts.types import Device
from .._subnet.managers import Runner, manager_at, managers
from .._system.commands import run

WORKING = ("master", "standby")


def objection(devices: List[Device], runner: Runner = run) -> Optional[str]:
    """Why the host must stay up, or None."""
    ports = [(device["name"], port) for device, port in functions.having(devices, *functions.DATA)]
    own = {port["guid"] for _device, port in ports}
    for device, port in ports:
        if not port["is_sm"] or port["state"] == "DOWN":
            continue
        where = f"{device} port {port['number']}"
        listed = managers(device, port["number"], runner=runner)
        if listed is None:
            return f"it runs a subnet manager on {where}, and cannot ask for another: install infiniband-diags"
        # The master lists a standby for a while after its death, so each must answer for itself.
        answers = (
            manager_at(device, port["number"], other["lid"], runner=runner)
            for other in listed
            if other["guid"] not in own
        )
        if not any(answer and answer["state"] in WORKING and answer["guid"] not in own for answer in answers):
            return (
                f"it runs the last working subnet manager of {where}. Add a host to ib_subnet_managers and run "
                "site.yml, or fix the standby"
            )
    return None
