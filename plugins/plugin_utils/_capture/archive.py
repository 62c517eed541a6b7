# SPDX-License-Identifier: GPL-3.0-or-later
"""A capture as a tar.gz with no owner, time or name of its own."""

from __future__ import annotations

import gzip
import io
import json
import struct
import tarfile

from ...module_utils._facts import captured, pci
from ...module_utils._facts.captured import Capture
from ...module_utils._facts.hardware import SWITCH_MANAGEMENT


def pack(capture: Capture) -> bytes:
    files = {path: _reduced(path, text.encode("latin-1")) for path, text in capture["files"].items()}
    files[captured.FILE] = json.dumps(capture["notes"], indent=1).encode() + b"\n"
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for path in sorted({"/sys", *capture["directories"], *files, *capture["links"]}):
            member, data = tarfile.TarInfo(path.lstrip("/")), files.get(path, b"")
            member.size = len(data)
            if path in capture["links"]:
                member.type, member.linkname = tarfile.SYMTYPE, capture["links"][path]
            elif path not in files:
                member.type, member.mode = tarfile.DIRTYPE, 0o755
            archive.addfile(member, io.BytesIO(data))
    return gzip.compress(stream.getvalue(), mtime=0)


def _reduced(path: str, data: bytes) -> bytes:
    """A card's vital product data and a bridge's configuration hold serial numbers. Only what is judged is kept."""
    if path.endswith("/vpd"):
        return SWITCH_MANAGEMENT if SWITCH_MANAGEMENT in data else b""
    if not path.endswith("/config"):
        return data
    redirects = pci.acs_redirect(data)
    if redirects is None:
        return b""
    return bytes(pci.FIRST_EXTENDED_CAPABILITY) + struct.pack(
        "<IHH", pci.ACS_CAPABILITY, 0, pci.ACS_REDIRECTS * redirects
    )
