# SPDX-License-Identifier: GPL-3.0-or-later
"""Replacements that keep what the rules compare: which values are equal, and which addresses share a network."""

from __future__ import annotations

import hmac
import ipaddress

_LINK_LOCAL = 169 << 8 | 254


class Pseudonyms:
    """Without the key, nobody can tell or test what a replacement stands for."""

    def __init__(self, key: str) -> None:
        self._key = key.encode()

    def digits(self, text: str, count: int) -> str:
        return hmac.new(self._key, text.encode("utf-8", "replace"), "sha256").hexdigest()[:count]

    def word(self, kind: str, text: str) -> str:
        return f"{kind}-{self.digits(text, 10)}"

    def host(self, name: str) -> str:
        return self.word("host", name.partition(".")[0].lower())

    def hardware(self, digits: str) -> str:
        """A GUID or MAC address in hex. It keeps its maker's three bytes, and zero still means none."""
        return digits[:6] + self.digits(digits, len(digits) - 6) if digits.strip("0") else digits

    def address(self, text: str) -> str:
        """With or without a prefix length. Each bit depends only on those before it, so networks stay networks."""
        bare, slash, length = text.partition("/")
        try:
            given = ipaddress.ip_interface(bare.partition("%")[0] + slash + length)
        except ValueError:
            return self.host(text)
        if given.ip.is_loopback or given.ip.is_unspecified:
            return text
        bits = f"{int(given.ip):0{given.max_prefixlen}b}"
        # The first bits say what kind of address it is, as 169.254 and fe80:: do.
        kept = 8 if given.version == 4 else 64 if given.is_link_local else 16
        if given.version == 4:
            # No other address may turn into one of 169.254, so it keeps the bit in which it first differs.
            kept = max(kept, min(16, 17 - (int(bits[:16], 2) ^ _LINK_LOCAL).bit_length()))
        flips = (int(self.digits(f"{given.version} {bits[:at]}", 1), 16) & 1 for at in range(kept, len(bits)))
        number = int(given.ip) ^ int("".join(map(str, flips)), 2)
        return f"{type(given.ip)(number)}{slash}{length}"

    def network(self, text: str) -> str:
        """As `address`, with the host's bits zero."""
        return str(ipaddress.ip_network(self.address(text), strict=False)) if "/" in text else self.address(text)
