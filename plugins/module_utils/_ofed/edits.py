# SPDX-License-Identifier: GPL-3.0-or-later
"""Configuration files that the site has edited, and that leave with the old stack's packages."""

import os
from typing import Dict, List, Optional, Sequence

from .._kmod.names import ORIGIN_OF_KIND
from .._stack import state
from .._system.files import Change, write_atomic
from .._system.state import Stored
from .._system.transaction import back_up
from .._typing import TypedDict
from .job import Job


class Edits(TypedDict):
    """`files` gives each path's package, and `versions` each such package's versions. `directory` has the copies."""

    stack: Optional[str]
    directory: Optional[str]
    files: Dict[str, str]
    versions: Dict[str, List[str]]


def _record() -> Stored[Edits]:
    return Stored(state.HOME + "/edits.json", Edits, Edits(stack=None, directory=None, files={}, versions={}))


def same_driver(old: Optional[str], new: str) -> bool:
    return ORIGIN_OF_KIND.get(old or "") == ORIGIN_OF_KIND[new]


def save(job: Job, stack: Optional[str], going: Sequence[str]) -> None:
    earlier, installed = _record().read(), job.manager.installed()
    # A rollback's copy of a deb has the edits in it, so dpkg then takes them for the package's own text.
    files = {
        path: name
        for path, name in earlier["files"].items()
        if name in going and installed.get(name) == earlier["versions"][name] and os.path.isfile(path)
    }
    files.update(job.manager.edited(going))
    directory = back_up("ofed", [Change({"path": path, "content": None, "mode": None}) for path in sorted(files)])
    versions = {name: installed[name] for name in files.values()}
    _record().write({"stack": stack, "directory": directory, "files": files, "versions": versions})


def carry_over(job: Job) -> None:
    """Another driver's files may mean something else, and an init script belongs to its release."""
    saved, left = _record().read(), []
    for path in sorted(saved["files"]):
        copy = f"{saved['directory']}{path}"
        data = job.host.read_bytes(copy)
        if data is None or data == job.host.read_bytes(path):
            continue
        if same_driver(saved["stack"], job.stack) and os.path.isfile(path) and not data.startswith(b"#!"):
            write_atomic(path, data, os.stat(copy).st_mode & 0o7777)
        else:
            left.append(path)
    if left:
        job.notices.append(
            f"Edits to {', '.join(left)} were not carried over to the new stack. The files are kept in "
            f"{saved['directory']}."
        )
