# SPDX-License-Identifier: GPL-3.0-or-later
"""What a run that is cut off, or a reboot, must not make the role forget."""

from .._system.state import Stored, state_path
from .types import State

STATE: Stored[State] = Stored(state_path("ib_adapter"), State, {"flashing": [], "set_in": {}, "attempt": None})
