# SPDX-License-Identifier: GPL-3.0-or-later
"""The role's record, and its changes to files."""

from typing import Optional, Sequence

from .._system import files, transaction
from .._system.errors import Failure
from .._system.state import Stored, state_path
from .marks import MARK
from .types import Edit, State

STATE = Stored(state_path("ipoib"), State, State(links={}, applied={}))


class Change(files.Change):
    def __init__(self, edit: Edit) -> None:
        super().__init__(edit, "latin-1")
        if "expect" in edit and (self.old or b"").decode("latin-1") != edit["expect"]:
            raise Failure(f"{self.path} changed during this run. Run again.")


def back_up(changes: Sequence[Change]) -> Optional[str]:
    return transaction.back_up("ipoib", changes, MARK)
