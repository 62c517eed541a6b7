# SPDX-License-Identifier: GPL-3.0-or-later
"""Read files for a planner, and change them so that the change can be shown, backed up and rolled back."""

import contextlib
import os
import re
import shutil
import stat
import tempfile
from typing import Dict, Optional, Sequence, Union

from .._typing import TypedDict
from .commands import run
from .errors import Failure
from .host import Host

Diff = Dict[str, str]


class File(TypedDict):
    """`content` is None if the file cannot be read."""

    content: Optional[str]
    mode: Optional[str]


class Wanted(File):
    """With `content` None the file is to go. With `mode` None it keeps its mode."""

    path: str


def read(host: Host, patterns: Sequence[str]) -> Dict[str, File]:
    """The regular files that exist."""
    found: Dict[str, File] = {}
    for pattern in patterns:
        for path in host.glob(pattern) if re.search(r"[*?\[]", pattern) else [pattern]:
            status = host.stat(path)
            if status and stat.S_ISREG(status.st_mode):
                found[path] = {"content": host.read(path), "mode": host.mode(path)}
    return found


def write_atomic(path: str, content: Union[str, bytes], mode: int = 0o644) -> None:
    """A reader, or a power cut, finds the old content or the new. A link is written through, and the owner is kept."""
    path = os.path.realpath(path)
    directory = os.path.dirname(path)
    os.makedirs(directory, mode=0o755, exist_ok=True)
    try:
        _replace(path, content.encode("utf-8", "surrogateescape") if isinstance(content, str) else content, mode)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    descriptor = os.open(directory, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)
    if os.path.exists("/sys/fs/selinux/enforce"):
        run(["restorecon", path])


def _replace(path: str, content: bytes, mode: int) -> None:
    # A dot in front and a tilde behind: no tool loads a leftover from its configuration directory.
    descriptor, temporary = tempfile.mkstemp(prefix=".ibstack-", suffix="~", dir=os.path.dirname(path))
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(content)
            stream.flush()
            if os.path.exists(path):
                old = os.stat(path)
                os.fchown(descriptor, old.st_uid, old.st_gid)
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        os.replace(temporary, path)
    finally:
        remove(temporary)


def remove(*paths: str) -> None:
    for path in filter(os.path.lexists, paths):
        os.unlink(path)


def copy_file(source: str, target: str) -> None:
    os.makedirs(os.path.dirname(target), exist_ok=True)
    remove(target)
    shutil.copy2(source, target, follow_symlinks=False)


def diff(path: str, before: Optional[str], after: Optional[str]) -> Diff:
    """One entry of a result's `diff`. None stands for no file."""
    return {
        "before_header": "/dev/null" if before is None else path,
        "after_header": "/dev/null" if after is None else path,
        "before": before or "",
        "after": after or "",
    }


def listing(before: Sequence[str], after: Sequence[str]) -> Diff:
    """The packages that go and come."""
    return diff("packages", *("".join(name + "\n" for name in names) for names in (before, after)))


class Change:
    """One file, as it is and as it is to be."""

    def __init__(self, wanted: Wanted, encoding: str = "utf-8") -> None:
        host = Host()
        self.path, content = wanted["path"], wanted["content"]
        self.link = host.readlink(self.path)
        if os.path.exists(self.path) and not os.path.isfile(self.path) and self.link != os.devnull:
            raise Failure(f"{self.path} is not a regular file. Move it away, and run again.")
        self.new = None if content is None else content.encode(encoding, "surrogateescape")
        self.old = host.read_bytes(self.path) if os.path.isfile(self.path) else None
        self.old_mode = 0o644 if self.old is None else stat.S_IMODE(os.stat(self.path).st_mode)
        self.new_mode = int(wanted.get("mode") or "0", 8) or self.old_mode

    def diff(self) -> Diff:
        before, after = (None if each is None else each.decode("utf-8", "replace") for each in (self.old, self.new))
        return diff(self.path, before, after)

    def make(self) -> None:
        # A link to /dev/null, which masks a unit or a rule, is replaced and never written through.
        if self.new is None or (self.link and self.old is None):
            remove(self.path)
        if self.new is not None:
            write_atomic(self.path, self.new, self.new_mode)
        elif self.path.endswith(".network.d/ibstack.conf"):
            with contextlib.suppress(OSError):
                os.rmdir(os.path.dirname(self.path))

    def undo(self) -> None:
        if self.old is None and Host().readlink(self.path) is None:
            remove(self.path)
        if self.link and not os.path.lexists(self.path):
            os.symlink(self.link, self.path)
        # A file that a full or read-only disk kept from changing needs no write.
        now = (Host().read_bytes(self.path), Host().mode(self.path))
        if self.old is not None and now != (self.old, f"{self.old_mode:04o}"):
            write_atomic(self.path, self.old, self.old_mode)
