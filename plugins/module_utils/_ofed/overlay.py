# SPDX-License-Identifier: GPL-3.0-or-later
"""The difference between two directories. Rebuilt media are mostly the old ones, which every host has already."""

import filecmp
import os
from typing import List, Set

from .._system.files import copy_file
from .._system.state import Stored
from .._typing import TypedDict


class Gone(TypedDict):
    gone: List[str]


def _entries(top: str) -> Set[str]:
    """Files and links."""
    paths = [os.path.join(parent, name) for parent, directories, files in os.walk(top) for name in directories + files]
    return {os.path.relpath(path, top) for path in paths if os.path.islink(path) or not os.path.isdir(path)}


def _same(one: str, other: str) -> bool:
    if os.path.islink(one) or os.path.islink(other):
        return os.path.islink(one) and os.path.islink(other) and os.readlink(one) == os.readlink(other)
    return filecmp.cmp(one, other, shallow=False)


def make(old: str, new: str, directory: str) -> None:
    before, after = _entries(old), _entries(new)
    for name in after:
        if name not in before or not _same(os.path.join(old, name), os.path.join(new, name)):
            copy_file(os.path.join(new, name), os.path.join(directory, "files", name))
    Stored(directory + "/gone.json", Gone).write({"gone": sorted(before - after)})


def apply(directory: str, top: str) -> None:
    for name in _entries(top).intersection(Stored(directory + "/gone.json", Gone).read()["gone"]):
        os.unlink(os.path.join(top, name))
    for name in _entries(os.path.join(directory, "files")):
        copy_file(os.path.join(directory, "files", name), os.path.join(top, name))
