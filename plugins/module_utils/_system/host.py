# SPDX-License-Identifier: GPL-3.0-or-later
"""Read a machine, or a directory that holds a copy of one. A read that fails gives None, never an exception."""

import errno
import fnmatch
import os
from typing import Dict, List, Optional, Sequence

from .commands import NOT_FOUND, Result, run

MAX_LINKS = 40
# A named pipe where a file was expected must not hang the run.
READING = os.O_RDONLY | os.O_NONBLOCK
BLOCK = 1 << 15


class Host:
    """Paths are absolute as the host sees them. Under another root no link leads out of that root."""

    # Whether facts may put off a read until its value is used. Such facts are for this process alone.
    lazy = False

    def __init__(self, root: str = "/") -> None:
        self.root = os.path.realpath(root)
        self.live = self.root == "/"
        self._resolved: Dict[str, str] = {"/": "/"}

    def realpath(self, path: str) -> str:
        """The path with its links resolved, as the host sees it."""
        return os.path.realpath(path) if self.live else self.resolved_once(path)

    def resolved_once(self, path: str) -> str:
        """The same, for links that do not change while this object lives."""
        try:
            return self._resolve(path, 0)
        except OSError:
            return path

    def _resolve(self, path: str, depth: int) -> str:
        if depth > MAX_LINKS:
            raise OSError(errno.ELOOP, "too many links", path)
        if path not in self._resolved:
            directory, _slash, name = path.rstrip("/").rpartition("/")
            parent = self._resolve(directory or "/", depth)
            found = f"{parent.rstrip('/')}/{name}"
            if name in ("", ".", ".."):
                found = os.path.normpath(found)
            elif os.path.islink(self.root + found):
                found = self._resolve(os.path.join(parent, os.readlink(self.root + found)), depth + 1)
            self._resolved[path] = found
        return self._resolved[path]

    def path(self, path: str) -> str:
        """Where this process finds the host's path. Raises OSError on a loop of links."""
        return path if self.live else self.root + self._resolve(path, 0)

    def read_bytes(self, path: str, limit: int = -1) -> Optional[bytes]:
        """With no file object, which would double the cost of a host's thousands of attributes."""
        parts = []
        try:
            descriptor = self._open(path)
            try:
                while limit:
                    parts.append(os.read(descriptor, BLOCK if limit < 0 else limit))
                    limit = limit - len(parts[-1]) if parts[-1] else 0
            finally:
                os.close(descriptor)
        except OSError:
            return None
        return b"".join(parts)

    def _open(self, path: str) -> int:
        if self.live:
            return os.open(path, READING)
        # Few files are links, and resolving the directory alone is one lookup.
        directory, _slash, name = path.rpartition("/")
        try:
            return os.open(f"{self.root}{self._resolve(directory, 0)}/{name}", READING | os.O_NOFOLLOW)
        except OSError as error:
            if error.errno != errno.ELOOP:
                raise
        return os.open(self.path(path), READING)

    def read(self, path: str) -> Optional[str]:
        """The whole text of a file."""
        data = self.read_bytes(path)
        return None if data is None else data.decode("utf-8", "replace")

    def value(self, path: str) -> Optional[str]:
        """A sysfs attribute, stripped. An empty one is None."""
        return (self.read(path) or "").strip() or None

    def listdir(self, path: str) -> List[str]:
        try:
            return sorted(os.listdir(self.path(path)))
        except OSError:
            return []

    def glob(self, pattern: str) -> List[str]:
        """Paths that match, sorted; dangling links too. Any part of the pattern may hold wildcards."""
        found = [""]
        parts = pattern.strip("/").split("/")
        for index, part in enumerate(parts):
            if index == len(parts) - 1 or any(sign in part for sign in "*?["):
                found = [p + "/" + name for p in found for name in fnmatch.filter(self.listdir(p or "/"), part)]
            else:
                found = [p + "/" + part for p in found]
        return found

    def readlink(self, path: str) -> Optional[str]:
        """A link's target as written, whether or not it exists."""
        directory, name = os.path.split(path)
        try:
            return os.readlink(os.path.join(self.path(directory), name))
        except OSError:
            return None

    def stat(self, path: str) -> Optional[os.stat_result]:
        try:
            return os.stat(self.path(path))
        except OSError:
            return None

    def exists(self, path: str) -> bool:
        return self.stat(path) is not None

    def isdir(self, path: str) -> bool:
        try:
            return os.path.isdir(self.path(path))
        except OSError:
            return False

    def mode(self, path: str) -> Optional[str]:
        """Such as 0644."""
        status = self.stat(path)
        return f"{status.st_mode & 0o7777:04o}" if status else None

    def boot_id(self) -> Optional[str]:
        return self.value("/proc/sys/kernel/random/boot_id")

    def runs(self, program: str) -> bool:
        return any(self.value(path) == program for path in self.glob("/proc/[0-9]*/comm"))

    def run(self, argv: Sequence[str], timeout: Optional[float] = 60) -> Result:
        """Ask a program about this host. A copy of a host runs nothing."""
        if not self.live:
            return Result(NOT_FOUND, "", f"{argv[0]}: not run, the root is {self.root}")
        return run(argv, timeout)
