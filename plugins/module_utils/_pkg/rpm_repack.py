# SPDX-License-Identifier: GPL-3.0-or-later
"""Make an .rpm again from an installed package, with its files as they are now.

The database holds the package's original header, so only the payload is new. Its digests no longer match the
header's, and rpm needs --nodigest and --nofiledigest to install the result.
"""

import bz2
import gzip
import io
import lzma
import os
import shutil
import stat
import struct
import tempfile
from typing import IO, Any, Dict, List, NamedTuple, Tuple

from .._system.commands import run
from .._system.errors import Failure


class Entry(NamedTuple):
    path: str
    mode: int
    size: int
    inode: str
    link: str


HEADER_MAGIC = b"\x8e\xad\xe8\x01\0\0\0\0"
GHOST = 1 << 6
SIGNATURE_SIZE_TAG = 1000
INT32 = 4
ZSTD_BLOCK = 128 * 1024
FILES = "[%{FILEFLAGS}\t%{FILEMODES}\t%{FILESIZES}\t%{FILEDEVICES}:%{FILEINODES}\t%{FILELINKTOS}\t%{FILENAMES}\n]"


def repack(package: str, target: str) -> None:
    """`package` names one installed copy: name-version-release.arch."""
    blob, compressor, listing = _query(package, "%{HEADERIMMUTABLE}\n%{PAYLOADCOMPRESSOR}\n" + FILES).split("\n", 2)
    entries = []
    for line in listing.splitlines():
        flags, mode, size, inode, link, path = line.split("\t", 5)
        if not int(flags) & GHOST:
            entries.append(Entry(path, int(mode) & 0xFFFF, int(size), inode, link))
    try:
        header = HEADER_MAGIC + bytes.fromhex(blob)
    except ValueError:
        raise Failure(f"Cannot keep a copy of {package}: the rpm database lacks its header.") from None
    directory = os.path.dirname(target)
    with tempfile.TemporaryFile(dir=directory) as plain, tempfile.TemporaryFile(dir=directory) as payload:
        _cpio(entries, plain)
        plain.seek(0)
        _compress(compressor, plain, payload)
        with open(target, "wb") as rpm:
            rpm.write(_lead(package) + _signature(len(header) + payload.tell()) + header)
            payload.seek(0)
            shutil.copyfileobj(payload, rpm)


def _query(package: str, form: str) -> str:
    answer = run(["rpm", "-q", "--qf", form, package])
    if answer.rc != 0:
        raise Failure(f"Cannot keep a copy of {package}: {(answer.out + answer.err).strip()}")
    return answer.out


def _lead(package: str) -> bytes:
    return struct.pack(">4sBBhh66shh16x", b"\xed\xab\xee\xdb", 3, 0, 0, 1, package.encode()[:65], 1, 5)


def _signature(size: int) -> bytes:
    return HEADER_MAGIC + struct.pack(">II4II4x", 1, 4, SIGNATURE_SIZE_TAG, INT32, 0, 1, size)


def _cpio(entries: List[Entry], out: IO[bytes]) -> None:
    """As rpmbuild orders it: sets of hard links come last, and the last of a set carries the content."""
    sets: Dict[Tuple[str, str], List[Entry]] = {}
    for entry in entries:
        sets.setdefault((entry.inode, "" if stat.S_ISREG(entry.mode) else entry.path), []).append(entry)
    for number, links in enumerate(sorted(sets.values(), key=lambda links: len(links) > 1), 1):
        for entry in links:
            content = _content(entry) if entry is links[-1] else io.BytesIO()
            with content:
                _record(out, "." + entry.path, number, entry.mode, len(links), content)
    _record(out, "TRAILER!!!", 0, 0, 1, io.BytesIO())


def _content(entry: Entry) -> IO[bytes]:
    if stat.S_ISLNK(entry.mode):
        return io.BytesIO(entry.link.encode())
    if not stat.S_ISREG(entry.mode):
        return io.BytesIO()
    # rpm reads exactly the size that the header gives. The caller keeps files of another size beside the package.
    if os.path.isfile(entry.path) and os.path.getsize(entry.path) == entry.size:
        return open(entry.path, "rb")
    return io.BytesIO(b"\n" * entry.size)


def differing(package: str) -> Dict[str, bool]:
    """The package's regular files that the repacked payload cannot hold, and whether each exists."""
    found = {}
    for line in _query(package, FILES).splitlines():
        flags, mode, size, _inode, _link, path = line.split("\t", 5)
        regular = stat.S_ISREG(int(mode) & 0xFFFF) and not int(flags) & GHOST
        if regular and not (os.path.isfile(path) and os.path.getsize(path) == int(size)):
            found[path] = os.path.lexists(path)
    return found


def _record(out: IO[bytes], name: str, inode: int, mode: int, links: int, content: IO[bytes]) -> None:
    size = content.seek(0, os.SEEK_END)
    content.seek(0)
    encoded = name.encode() + b"\0"
    fields = (inode, mode, 0, 0, links, 0, size, 0, 0, 0, 0, len(encoded), 0)
    out.write(b"070701" + "".join(f"{field:08x}" for field in fields).encode() + encoded)
    out.write(b"\0" * (-out.tell() % 4))
    shutil.copyfileobj(content, out)
    out.write(b"\0" * (-out.tell() % 4))


def _compress(compressor: str, plain: IO[bytes], out: IO[bytes]) -> None:
    if compressor == "zstd":
        _stored_zstd(plain, out)
        return
    packed: Any
    if compressor in ("xz", "lzma"):
        form = lzma.FORMAT_XZ if compressor == "xz" else lzma.FORMAT_ALONE
        packed = lzma.LZMAFile(out, "w", format=form, preset=0)  # noqa: SIM115
    elif compressor == "bzip2":
        packed = bz2.BZ2File(out, "w", compresslevel=1)
    else:
        packed = gzip.GzipFile("", "wb", 1, out)
    with packed:
        shutil.copyfileobj(plain, packed)


def _stored_zstd(plain: IO[bytes], out: IO[bytes]) -> None:
    """A frame of raw blocks (RFC 8878) with a window of 128 KiB, for which no compressor is needed."""
    out.write(b"\x28\xb5\x2f\xfd\x00\x38")
    block = plain.read(ZSTD_BLOCK)
    while block:
        following = plain.read(ZSTD_BLOCK)
        out.write((len(block) << 3 | (not following)).to_bytes(3, "little") + block)
        block = following
