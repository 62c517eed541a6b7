# SPDX-License-Identifier: GPL-3.0-or-later
"""The GUIDs that the inventory gives virtual functions."""

from __future__ import annotations

import hashlib

# The last byte of a GUID is the function's number.
MOST_FUNCTIONS = 256


def guid_prefix(host: str, address: str) -> str:
    """Seven bytes, the first of which says "locally administered". They must never change: partitions name them."""
    return "02" + hashlib.sha256(f"{host} {address}".encode()).hexdigest()[:12]
