# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether, and how, the cards load what waits on them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...module_utils._stack import risks
from .work import Work

if TYPE_CHECKING:
    from ...module_utils._ib_adapter.types import Activation


def choose(work: Work) -> Activation | None:
    context, attempt = work.context, None if work.stores else work.probe["state"]["attempt"]
    left = [each for each in work.waiting if attempt and each.key in attempt["waiting"]]
    tried = attempt["how"] if attempt and left else None
    if attempt and tried == "reboot" and attempt["boot_id"] != context.system["boot_id"]:
        reason, remedy = f"after a reboot, {left[0]}", "Power the host off and on: a warm reboot is not always enough"
        if context.common["reboot"]:
            context.refuse("ib_reboot", True, reason, remedy)
        work.notices.append(f"Even {reason}. {remedy}.")
        return None
    if not (work.waiting and context.common["reboot"]):
        return None
    if not work.own["reset"] or tried:
        return "reboot"
    objections = _against_a_reset(work)
    work.notices += [f"The host reboots in place of a reset: {'; '.join(objections)}."] * bool(objections)
    return "reboot" if objections else "reset"


def _against_a_reset(work: Work) -> list[str]:
    """mstfwreset stops the driver of every card. It takes no ConnectX-3, and no machine with Secure Boot."""
    facts, cards = work.context.facts, work.probe["cards"]
    found = risks.reasons(facts["management"])
    found += ["ConnectX-3 has none"] * any(each.card["legacy"] for each in work.waiting)
    found += ["Secure Boot is on"] * bool(facts["stack"]["secure_boot"])
    found += ["a subnet manager runs here"] * any(port["manager"] for card in cards for port in card["ports"])
    return found + ["there are virtual functions"] * any(each["virtual_functions"] for each in facts["adapters"])
