# SPDX-License-Identifier: GPL-3.0-or-later
"""A host that notes what is read of its hardware, so that a copy can give the same answers."""

import os
from typing import Dict, List, Optional, Set

from .._system.host import MAX_LINKS, Host
from .._typing import TypedDict

# Nothing outside these is ever copied: network files, boot files and processes may hold secrets.
COPIED = ("/sys/class/", "/sys/devices/", "/sys/bus/pci/", "/proc/sys/net/ipv4/conf/")


class Copy(TypedDict):
    """By path, with no link in it. The bytes of a file are given as Latin-1."""

    directories: List[str]
    files: Dict[str, str]
    links: Dict[str, str]


class Recorder(Host):
    def __init__(self, root: str = "/") -> None:
        super().__init__(root)
        self._plain = Host(root)
        self._files: Dict[str, bytes] = {}
        self._listed: Dict[str, List[str]] = {}
        self._seen: Set[str] = set()
        self._links: Dict[str, str] = {}
        self._followed: Dict[str, str] = {"/": "/"}

    def read_bytes(self, path: str, limit: int = -1) -> Optional[bytes]:
        data = super().read_bytes(path, limit)
        if data is not None and path.startswith(COPIED):
            self._files[path] = data
        return data

    def listdir(self, path: str) -> List[str]:
        self._listed[path] = super().listdir(path)
        return list(self._listed[path])

    def realpath(self, path: str) -> str:
        self._seen.add(path)
        return super().realpath(path)

    def readlink(self, path: str) -> Optional[str]:
        self._seen.add(path)
        return super().readlink(path)

    def isdir(self, path: str) -> bool:
        self._seen.add(path)
        return super().isdir(path)

    def copy(self) -> Copy:
        """A file that was listed and not read is empty in it."""
        listed = {os.path.join(path, name) for path, names in self._listed.items() for name in names}
        places = {self._follow(path) for path in {*self._seen, *self._listed, *listed} if _is_copied(path)}
        places = {path for path in places if _is_copied(path) and self._plain.exists(path)}
        directories = set(filter(self._plain.isdir, places))
        files = dict.fromkeys(places - directories, "")
        files.update((self._follow(path), data.decode("latin-1")) for path, data in self._files.items())
        return {
            "directories": sorted(directories),
            "files": {path: text for path, text in files.items() if _is_copied(path)},
            "links": {path: target for path, target in self._links.items() if _is_copied(path)},
        }

    def _follow(self, path: str, depth: int = 0) -> str:
        """The path with its links resolved, and those links noted."""
        if path not in self._followed:
            directory, name = os.path.split("/" + path.strip("/"))
            parent = self._follow(directory, depth)
            found = os.path.normpath(os.path.join(parent, name))
            target = self._plain.readlink(found)
            if target and depth < MAX_LINKS:
                self._links[found] = target
                found = self._follow(os.path.join(parent, target), depth + 1)
            self._followed[path] = found
        return self._followed[path]


def _is_copied(path: str) -> bool:
    return (path + "/").startswith(COPIED)
