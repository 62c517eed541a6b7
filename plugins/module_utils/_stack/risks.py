# SPDX-License-Identifier: GPL-3.0-or-later
"""Why the stack must not be reloaded on a running host. The planner and the transaction ask alike."""

from typing import List, Optional

from .._facts.types import Management


def reasons(management: Optional[Management]) -> List[str]:
    if not management or management["at_risk"] is None:
        return ["the management path could not be traced (set ib_management_address)"]
    found = []
    if management["at_risk"]:
        drivers = sorted({device["driver"] for device in management["devices"] if device["driver"]})
        found.append(
            f"a reload would cut the management path ({' > '.join(management['interfaces'])}, driven by "
            f"{', '.join(drivers) or 'IPoIB'})"
        )
    for holder in management["holders"]:
        if not holder["service"]:
            job = f" of job {holder['job']}" if holder["job"] else ""
            found.append(f"{holder['kind']} {holder['name']}{job} holds the modules ({holder['detail']})")
    return found
