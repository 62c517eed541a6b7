# SPDX-License-Identifier: GPL-3.0-or-later
"""SUSE's wicked. Its ifup applies changes to a link that is up; its ifreload would take the link down."""

from typing import Optional

from ..._system.commands import run
from ..types import Link
from .base import Driver


class Wicked(Driver):
    daemon = True

    def down(self, name: str) -> None:
        run(["wicked", "ifdown", name])

    def up(self, link: Link, have: Optional[Link], in_use: bool) -> None:
        # Its status is not zero for a link that only waits for a subnet manager. The kernel has the last word.
        run(["wicked", "ifup", "--timeout", "30", link["name"]])
