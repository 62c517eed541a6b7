# SPDX-License-Identifier: GPL-3.0-or-later
"""Just enough DER to tell which certificate a module's signature names. Nothing is verified."""

import base64
import re
from typing import List, NamedTuple, Optional, Tuple

VERSION, EXTENSIONS, BY_KEY_ID = 0xA0, 0xA3, 0x80
SUBJECT_KEY_ID = b"\x55\x1d\x0e"
PEM = re.compile(rb"-----BEGIN CERTIFICATE-----(.*?)-----END", re.S)


# A signature gives either the first two or the last. A certificate may lack the last.
class Identity(NamedTuple):
    issuer: bytes
    serial: bytes
    key_id: bytes


def _items(data: bytes) -> List[Tuple[int, bytes]]:
    """The tag and content of each value."""
    found, at = [], 0
    while at < len(data):
        tag, size, at = data[at], data[at + 1], at + 2
        if size & 0x80:
            width = size & 0x7F
            size, at = int.from_bytes(data[at : at + width], "big"), at + width
        if at + size > len(data):
            raise ValueError("cut short")
        found.append((tag, data[at : at + size]))
        at += size
    return found


def _inside(data: bytes, *route: int) -> List[Tuple[int, bytes]]:
    for index in route:
        data = _items(data)[index][1]
    return _items(data)


def der(data: bytes) -> bytes:
    """sign-file takes a certificate in either form, and mokutil only in this one."""
    armoured = PEM.search(data)
    try:
        return base64.b64decode(armoured.group(1)) if armoured else data
    except ValueError:
        return b""


def of_certificate(data: bytes) -> Optional[Identity]:
    try:
        fields = [field for field in _inside(der(data), 0, 0) if field[0] != VERSION]
        extensions = [_items(each) for tag, body in fields if tag == EXTENSIONS for _tag, each in _inside(body, 0)]
        key_ids = [_items(parts[-1][1])[0][1] for parts in extensions if parts[0][1] == SUBJECT_KEY_ID]
        return Identity(fields[2][1], fields[0][1], key_ids[0] if key_ids else b"")
    except (ValueError, IndexError):
        return None


def of_signature(message: bytes) -> Optional[Identity]:
    """The first signer of a PKCS#7 message."""
    try:
        tag, signer = _inside(message, 0, 1, 0, -1, 0)[1]
        if tag == BY_KEY_ID:
            return Identity(b"", b"", signer)
        issuer, serial = _items(signer)
        return Identity(issuer[1], serial[1], b"")
    except (ValueError, IndexError):
        return None
