# SPDX-License-Identifier: GPL-3.0-or-later
"""Keep copies of installed packages, and put them back with no network and no media."""

import os
import shutil
from typing import Any, Dict, Iterable, Optional, Sequence

from .._files import read_state, write_state
from .errors import Failure
from .manager import Manager

MANIFEST = "manifest.json"
Record = Dict[str, Any]


def save(manager: Manager, names: Sequence[str], folder: str, notes: Optional[Record] = None) -> None:
    """Replace the way back in `folder`, once the new one is whole. `notes` are kept in the manifest."""
    fresh = folder + ".new"
    shutil.rmtree(fresh, ignore_errors=True)
    os.makedirs(fresh, mode=0o700)
    records = manager.repack(names, fresh)
    write_state(os.path.join(fresh, MANIFEST), dict(notes or {}, before=manager.installed(), packages=records))
    manager.shell.run(["sync", "-f", fresh])
    shutil.rmtree(folder, ignore_errors=True)
    os.rename(fresh, folder)


def manifest(folder: str) -> Record:
    found = read_state(os.path.join(folder, MANIFEST))
    if found is None:
        raise Failure(f"There is no way back in {folder}.")
    return found


def put_back(manager: Manager, folder: str, names: Iterable[str]) -> None:
    records = manifest(folder)["packages"]
    manager.put_back([records[name] for name in sorted(names)], folder)


def restore(manager: Manager, folder: str, newcomers: Iterable[str] = (), untouched: Iterable[str] = ()) -> None:
    """Remove those `newcomers` that were not there before, and install the copies in place of what is there now.

    A copy of a package in `untouched` is used only if its version has changed.
    """
    saved = manifest(folder)
    before, now = saved["before"], manager.installed()
    again = set(saved["packages"]) - {name for name in untouched if now.get(name) == before.get(name)}
    going = sorted(again | (set(newcomers) - set(before)))
    # A purge would take the data of a kept package, which its copy does not hold.
    manager.remove(going, purge=sorted(set(going) - set(saved.get("kept", ()))), insist=True)
    put_back(manager, folder, again)
    now = manager.installed()
    wrong = sorted(name for name in saved["packages"] if now.get(name) != before[name])
    if wrong:
        raise Failure(f"These packages are not back: {', '.join(wrong)}. Their copies are in {folder}.")
