# SPDX-License-Identifier: GPL-3.0-or-later
"""Keep copies of installed packages, and put them back with no network and no media."""

import os
import shutil
from typing import Dict, Iterable, List, Mapping, Optional, Sequence

from .._system.errors import Failure
from .._system.state import Stored
from .._typing import NotRequired, TypedDict
from .manager import Copy, Installed, Manager

MANIFEST = "manifest.json"


class Copies(TypedDict):
    """`before` is all that was installed. A role adds its own notes."""

    before: Installed
    packages: Dict[str, Copy]
    kept: NotRequired[List[str]]


def save(manager: Manager, names: Sequence[str], directory: str, notes: Optional[Mapping[str, object]] = None) -> None:
    """Replace the copies in `directory`, once the new ones are whole. `notes` are kept in the manifest."""
    fresh = directory + ".new"
    shutil.rmtree(fresh, ignore_errors=True)
    os.makedirs(fresh, mode=0o700)
    records = manager.repack(names, fresh)
    Stored(f"{fresh}/{MANIFEST}", dict).write(dict(notes or {}, before=manager.installed(), packages=records))
    manager.shell.run(["sync", "-f", fresh])
    shutil.rmtree(directory, ignore_errors=True)
    os.rename(fresh, directory)


def manifest(directory: str) -> Copies:
    return Stored(f"{directory}/{MANIFEST}", Copies).read()


def put_back(manager: Manager, directory: str, names: Iterable[str]) -> None:
    records = manifest(directory)["packages"]
    manager.put_back([records[name] for name in sorted(names)], directory)


def restore(manager: Manager, directory: str, newcomers: Iterable[str] = (), untouched: Iterable[str] = ()) -> None:
    """Remove those `newcomers` that were not there before, and install the copies in place of what is there now.

    A copy of a package in `untouched` is used only if its version has changed.
    """
    saved = manifest(directory)
    before, now = saved["before"], manager.installed()
    again = set(saved["packages"]) - {name for name in untouched if now.get(name) == before.get(name)}
    going = sorted(again | (set(newcomers) - set(before)))
    # A purge would take the data of a kept package, which its copy does not hold.
    manager.remove(going, purge=sorted(set(going) - set(saved.get("kept", ()))), insist=True)
    put_back(manager, directory, again)
    now = manager.installed()
    wrong = sorted(name for name in saved["packages"] if now.get(name) != before[name])
    if wrong:
        raise Failure(f"These packages are not back: {', '.join(wrong)}. Their copies are in {directory}.")
