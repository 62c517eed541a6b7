# SPDX-License-Identifier: GPL-3.0-or-later
"""The interface of a driver: the program that turns a backend's files into live settings."""

from typing import List, Optional

from ..types import Link


class Driver:
    # A daemon sets addresses by itself, and one that does not has not understood its files. After a
    # script, which runs only when a link comes up, the transaction makes smaller changes directly.
    daemon = False
    makes_children = False

    def remember(self, names: List[str]) -> None:
        """Note what `restore` will need, before anything changes."""

    def reload(self, names: List[str]) -> None:
        """Take in the files, which have changed for these links."""

    def down(self, name: str) -> None:
        """Let go of a link. It may be down or gone already."""

    def up(self, link: Link, have: Optional[Link], in_use: bool) -> None:
        """Apply the files to a link. One that is `in_use` must not go down for it."""
        raise NotImplementedError

    def restore(self, link: Link, have: Optional[Link], in_use: bool) -> None:
        """Like `up`, with the old files back."""
        self.up(link, have, in_use)
