# SPDX-License-Identifier: GPL-3.0-or-later
"""Check and unpack media: tarballs, ISO images and packages. Nothing is mounted."""

import hashlib
import os
import shutil
import subprocess
import tarfile
import zlib
from typing import IO, Any, Dict, Iterator, List, Mapping, Optional, cast

from .._system.commands import run, tail, which
from .._system.errors import Failure
from .._system.files import write_atomic

ISO_MAGIC_AT = 0x8001
MEGABYTE = 1 << 20
SLOW = 1800


def digest(path: str, algorithm: str = "sha256") -> str:
    total = hashlib.new(algorithm)
    with open(path, "rb") as stream:
        for block in iter(lambda: stream.read(MEGABYTE), b""):
            total.update(block)
    return total.hexdigest()


def verify(path: str, checksum: str, variable: str) -> None:
    """`checksum` is `sha256:...`; `variable` is where the user gave it."""
    algorithm, _colon, wanted = checksum.partition(":")
    try:
        found = digest(path, algorithm)
    except OSError as error:
        raise Failure(f"Cannot read the media {path}: {error.strerror}. Check the path.") from None
    if found != wanted.lower():
        raise Failure(
            f"Bad checksum: {variable} is {checksum}, but {os.path.basename(path)} has {algorithm}:{found}. Fetch the "
            f"file again, or correct {variable}."
        )


def kind(path: str) -> str:
    """`deb`, `rpm`, `iso` or `tar`, from the content: people rename files."""
    with open(path, "rb") as stream:
        start = stream.read(ISO_MAGIC_AT + 5)
    if start.startswith(b"!<arch>\ndebian-binary"):
        return "deb"
    if start.startswith(b"\xed\xab\xee\xdb"):
        return "rpm"
    return "iso" if start[ISO_MAGIC_AT:] == b"CD001" else "tar"


def unpack(path: str, directory: str) -> str:
    """Empty `directory`, unpack into it, and give the top of the media: a lone directory inside, if any."""
    shutil.rmtree(directory, ignore_errors=True)
    os.makedirs(directory)
    form = kind(path)
    {"deb": _deb, "rpm": _rpm, "iso": _iso, "tar": _tar}[form](path, directory)
    inside = [os.path.join(directory, name) for name in os.listdir(directory)]
    return inside[0] if form == "tar" and len(inside) == 1 and os.path.isdir(inside[0]) else directory


def _cannot(path: str, why: str) -> Failure:
    return Failure(f"Cannot unpack {os.path.basename(path)}: {tail(why, 5)}")


def _program(path: str, argv: List[str]) -> None:
    answer = run(argv, SLOW)
    if answer.rc != 0:
        raise _cannot(path, answer.err)


def _deb(path: str, directory: str) -> None:
    _program(path, ["dpkg-deb", "--extract", path, directory])


def iso_reader() -> Optional[str]:
    return next((name for name in ("bsdtar", "xorriso") if which(name)), None)


def _iso(path: str, directory: str) -> None:
    if iso_reader() == "xorriso":
        _program(path, ["xorriso", "-osirrox", "on", "-indev", path, "-extract", "/", directory])
    else:
        _program(path, ["bsdtar", "-xf", path, "-C", directory])


def _rpm(path: str, directory: str) -> None:
    """rpm2cpio comes with rpm, but cpio is often absent, so read the stream here."""
    try:
        child = subprocess.Popen([which("rpm2cpio") or "rpm2cpio", path], stdout=subprocess.PIPE)
    except OSError as error:
        raise _cannot(path, f"rpm2cpio: {error.strerror}. Is it media for another distribution?") from None
    with child:
        stream = cast(IO[bytes], child.stdout)
        while True:
            header = stream.read(110)
            if not header.startswith(b"07070"):
                raise _cannot(path, "its payload is cut short or is no cpio archive")
            mode, size, name_size = (int(header[at : at + 8], 16) for at in (14, 54, 94))
            name = os.fsdecode(stream.read(name_size + -(110 + name_size) % 4).rstrip(b"\0"))
            if name == "TRAILER!!!":
                stream.read()
                return
            data = stream.read(size + -size % 4)[:size]
            _place(_inside(path, directory, name), mode, data)


def _place(target: str, mode: int, data: bytes) -> None:
    os.makedirs(target if mode >> 12 == 0o04 else os.path.dirname(target), exist_ok=True)
    if mode >> 12 == 0o12:
        os.symlink(os.fsdecode(data), target)
    elif mode >> 12 == 0o10:
        with open(target, "wb") as stream:
            stream.write(data)
        os.chmod(target, mode & 0o755)


def _inside(path: str, directory: str, name: str) -> str:
    target = os.path.join(directory, name)
    if not (os.path.realpath(target) + "/").startswith(os.path.realpath(directory) + "/"):
        raise _cannot(path, f"its entry {name!r} leads out of the directory")
    return target


def _tar(path: str, directory: str) -> None:
    def members(source: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
        for member in source:
            _inside(path, directory, member.name)
            if member.islnk():
                _inside(path, directory, member.linkname)
            if not member.isdev():
                # The vendor's user ids may be somebody's here, who could then edit what root is about to run.
                member.uid, member.gid, member.uname, member.gname = os.getuid(), os.getgid(), "", ""
                member.mode &= 0o755
                yield member

    try:
        with tarfile.open(path) as source:
            source.extraction_filter = lambda member, _directory: member  # type: ignore[attr-defined,unused-ignore]
            source.extractall(directory, members(source))
    except (tarfile.TarError, EOFError, OSError, zlib.error) as error:
        raise _cannot(path, f"{error}. It must be a whole tarball, ISO image or package.") from None


def find(directory: str, *names: str) -> List[str]:
    """Every file or directory of one of these names, the shallowest first."""
    found = [
        os.path.join(parent, name)
        for parent, directories, files in os.walk(directory)
        for name in directories + files
        if name in names
    ]
    return sorted(found, key=lambda path: (path.count("/"), path))


def require_space(needs: Dict[str, int]) -> None:
    """`needs` maps directories to bytes. Directories of one file system add up."""
    totals: Dict[int, List[Any]] = {}
    for directory, size in needs.items():
        existing = directory
        while not os.path.exists(existing):
            existing = os.path.dirname(existing)
        entry = totals.setdefault(os.stat(existing).st_dev, [existing, [], 0])
        entry[1].append(directory)
        entry[2] += size
    for existing, directories, size in totals.values():
        free = shutil.disk_usage(existing).free
        if free < size:
            raise Failure(
                f"Too little disk: the file system of {' and '.join(directories)} has {free // MEGABYTE} MB free and "
                f"needs {-(-size // MEGABYTE)} MB. Free some space."
            )


def offer(stem: str, paths: Mapping[str, str]) -> str:
    """Pack what this host has built for the others, as `stem` with .tar and .sha256 added. `paths` is by new name."""
    os.makedirs(os.path.dirname(stem), exist_ok=True)
    with tarfile.open(stem + ".tar", "w") as tar:
        for name, path in paths.items():
            tar.add(path, name)
    write_atomic(stem + ".sha256", f"sha256:{digest(stem + '.tar')}\n")
    return stem


def take(path: str, checksum: Optional[str], directory: str) -> str:
    """Unpack what another host has built."""
    verify(path, checksum or "sha256:", "the checksum of the build that was passed on")
    return unpack(path, directory)
