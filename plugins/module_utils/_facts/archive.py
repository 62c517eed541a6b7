# SPDX-License-Identifier: GPL-3.0-or-later
"""Unpack the copy of a host. It may be a stranger's, so nothing is written through a link or outside the directory."""

import contextlib
import os
import shutil
import tarfile
import tempfile
from typing import Dict, Iterator

from .._system.errors import Failure

MOST_BYTES, MOST_MEMBERS = 1 << 30, 1000000


@contextlib.contextmanager
def opened(root: str) -> Iterator[str]:
    """The directory itself, or for as long as it is needed one with the content of the archive."""
    if not os.path.isfile(root):
        yield root
        return
    with tempfile.TemporaryDirectory(prefix="ibstack-root-") as directory:
        try:
            _unpack(root, os.path.realpath(directory))
        # Each kind of compression has an error of its own.
        except Exception as error:
            reason = " ".join(str(error).split())[:200]
            raise Failure(
                f"root is {root!r}, which could not be unpacked ({reason}). "
                "Give an archive that capture.yml wrote, or a directory that holds sys/."
            ) from None
        inside = [
            os.path.join(directory, name) for name in os.listdir(directory) if name not in ("sys", "sos_commands")
        ]
        wrapped = len(inside) == len(os.listdir(directory)) == 1 and not os.path.islink(inside[0])
        yield inside[0] if wrapped else directory


def _unpack(path: str, directory: str) -> None:
    links: Dict[str, str] = {}
    size = 0
    with tarfile.open(path) as archive:
        for number, member in enumerate(archive):
            size += member.size
            if size > MOST_BYTES or number > MOST_MEMBERS:
                raise ValueError(f"it holds more than {MOST_BYTES >> 30} GiB or {MOST_MEMBERS:,} files")
            target = directory + os.path.normpath("/" + member.name.lstrip("/"))
            os.makedirs(target if member.isdir() else os.path.dirname(target), exist_ok=True)
            source = archive.extractfile(member) if member.isfile() or member.islnk() else None
            if source:
                with open(target, "wb") as stream:
                    shutil.copyfileobj(source, stream)
                os.chmod(target, member.mode & 0o666 | 0o400)
            elif member.issym():
                links[target] = member.linkname
    # Last, when each parent is a real directory.
    for target, name in links.items():
        os.symlink(name, target)
