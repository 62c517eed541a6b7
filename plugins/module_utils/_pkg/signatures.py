# SPDX-License-Identifier: GPL-3.0-or-later
"""Check vendor packages against a set of keys, in a keyring of their own: the host's keyrings are not touched."""

import base64
import binascii
import hashlib
import os
import re
import tempfile
from typing import List, Optional, Sequence

from .._system.commands import run, tail
from .._system.errors import Failure

ARMOUR = re.compile(rb"-----BEGIN PGP PUBLIC KEY BLOCK-----(.*?)-----END PGP PUBLIC KEY BLOCK-----", re.S)
GOOD_RPM = re.compile(r"Signature, key (ID|fingerprint:?) \w+: OK$", re.M | re.I)
BAD_RPM = re.compile(r": (BAD|NOKEY|NOTTRUSTED)")


def refusal(subject: str, why: str, variable: str = "ofed_gpg_keys") -> Failure:
    return Failure(
        f"Bad signature on {subject}: {why}. Give the signer's public key in {variable}, or fetch the media again."
    )


def _binary(path: str) -> bytes:
    with open(path, "rb") as stream:
        data = stream.read()
    blocks = ARMOUR.findall(data)
    try:
        # Header lines hold a colon, and the checksum line starts with "=".
        bodies = [[w for w in map(bytes.strip, b.splitlines()) if b":" not in w and w[:1] != b"="] for b in blocks]
        return b"".join(base64.b64decode(b"".join(body)) for body in bodies) if blocks else data
    except binascii.Error:
        raise refusal(os.path.basename(path), "this key file is damaged") from None


def _armoured(path: str) -> bytes:
    data = _binary(path)
    crc = 0xB704CE
    for byte in data:
        crc ^= byte << 16
        for _bit in range(8):
            crc = crc << 1 ^ (0x1864CFB if crc & 0x800000 else 0)
    body = base64.encodebytes(data) + b"=" + base64.b64encode(crc.to_bytes(3, "big"))
    return b"-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n" + body + b"\n-----END PGP PUBLIC KEY BLOCK-----\n"


def _write(directory: str, name: str, data: bytes) -> str:
    with open(os.path.join(directory, name), "wb") as stream:
        stream.write(data)
    return os.path.join(directory, name)


def signed_text(signature: bytes, text: Optional[bytes], keys: Sequence[str], subject: str) -> str:
    """The text that one of the keys has signed: `text`, or with None the one inside `signature`."""
    with tempfile.TemporaryDirectory() as directory:
        argv = [
            "gpgv",
            "--homedir",
            directory,
            "--keyring",
            _write(directory, "keys.gpg", b"".join(map(_binary, keys))),
        ]
        if text is None:
            answer = run([*argv, "--output", "-", _write(directory, "signature", signature)])
        else:
            answer = run([*argv, _write(directory, "signature", signature), _write(directory, "text", text)])
    if answer.rc != 0:
        raise refusal(subject, tail(answer.err, 1).rstrip("."))
    return answer.out if text is None else text.decode("utf-8", "replace")


def check_index(release: str, name: str, data: bytes, subject: str) -> None:
    line = rf"^\s+{hashlib.sha256(data).hexdigest()}\s+\d+\s+(\./)?{re.escape(name)}\s*$"
    if not re.search(line, release, re.M):
        raise refusal(subject, f"its {name} is not the one that the signed Release lists")


def check_rpms(paths: Sequence[str], keys: Sequence[str], variable: str = "ofed_gpg_keys") -> None:
    with tempfile.TemporaryDirectory() as directory:
        rpm: List[str] = ["rpm", "--dbpath", os.path.join(directory, "db")]
        for key in keys:
            with open(key, "rb") as stream:
                usable = key if ARMOUR.search(stream.read()) else _write(directory, "key.asc", _armoured(key))
            answer = run([*rpm, "--import", usable])
            if answer.rc != 0:
                raise refusal(os.path.basename(key), "rpm cannot import this key: " + tail(answer.err, 1), variable)
        for path in paths:
            answer = run([*rpm, "--checksig", "--verbose", path], 600)
            if answer.rc != 0 or BAD_RPM.search(answer.out) or not GOOD_RPM.search(answer.out):
                faults = [line.strip() for line in answer.out.splitlines() if BAD_RPM.search(line)]
                raise refusal(
                    os.path.basename(path), faults[0] if faults else tail(answer.err, 1) or "it is not signed", variable
                )
