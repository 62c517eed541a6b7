# SPDX-License-Identifier: GPL-3.0-or-later
"""What is known of a new stack with a host's adapters. The switches are not asked."""

from __future__ import annotations

from ...module_utils._ofed import releases
from .._versions import hardware
from .._versions.answer import Versions, judge
from .._versions.rows import BROKEN
from .types import Context


def answers(context: Context, stack: str) -> list[str]:
    """A line for each kind of card. One that is known not to work is refused instead."""
    want, lines = context.settings["ofed"], []
    # A row that names no stack holds for the old one too, and must not stand in the way of the run that repairs it.
    site = [row for row in context.common["compatibility"] if row["stack"]]
    for model, running in dict.fromkeys((card.model, card.firmware) for card in hardware.cards(context.facts)):
        # Which firmware the installer brings shows only afterwards.
        firmware = None if want["update_firmware"] else running
        answer = judge(Versions(stack, want["version"], model, firmware), site)
        card = (model or "an adapter") + (f" on firmware {firmware}" if firmware else "")
        line = f"{releases.title(stack, want['version'])} with {card}: {answer.text()}"
        line += f", says {answer.source}" if answer.source else ""
        if answer.status == BROKEN:
            remedy = (
                "Choose another release or change the firmware first. Rows of ib_compatibility outrank the vendor's"
            )
            context.refuse("ofed_stack", stack, line, remedy)
        else:
            lines.append(line)
    return lines
