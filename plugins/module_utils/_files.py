# SPDX-License-Identifier: GPL-3.0-or-later
"""Write files so that a reader, or a power cut, finds the old content or the new and nothing between."""

import json
import os
import tempfile
from typing import Any, Dict, Optional, Union

from ._host import Host, run

STATE = "/var/lib/ibstack"
STATE_FORMAT = 1


class StateError(Exception):
    """A state file that this release must not act on."""


def write_atomic(path: str, content: Union[str, bytes], mode: int = 0o644) -> None:
    """Replace a file, making its folder if need be. A link is written through, and the owner is kept."""
    path = os.path.realpath(path)
    folder = os.path.dirname(path)
    os.makedirs(folder, mode=0o755, exist_ok=True)
    # A dot in front and a tilde behind: no tool loads a leftover from its configuration folder.
    descriptor, temporary = tempfile.mkstemp(prefix=".ibstack-", suffix="~", dir=folder)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(content.encode("utf-8", "surrogateescape") if isinstance(content, str) else content)
            stream.flush()
            if os.path.exists(path):
                old = os.stat(path)
                os.fchown(descriptor, old.st_uid, old.st_gid)
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        os.replace(temporary, path)
    except BaseException:
        os.unlink(temporary)
        raise
    _sync_folder(folder)
    if os.path.exists("/sys/fs/selinux/enforce"):
        run(["restorecon", path])


def _sync_folder(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def state_path(role: str, name: str = "state.json") -> str:
    return os.path.join(STATE, role, name)


def read_state(path: str, host: Optional[Host] = None) -> Optional[Dict[str, Any]]:
    """What `write_state` stored, or None if there is no such file."""
    text = (host or Host()).read(path)
    if text is None:
        return None
    try:
        state = json.loads(text)
    except ValueError:
        state = None
    if not isinstance(state, dict) or "format" not in state:
        raise StateError(f"{path} is damaged. Restore it from a backup, or move it away.")
    if state["format"] != STATE_FORMAT:
        raise StateError(
            f"{path} has format {state['format']}, and this release reads {STATE_FORMAT}. Use the release of the "
            "collection that wrote it, or a later one."
        )
    return state


def write_state(path: str, state: Dict[str, Any]) -> None:
    """Store JSON with its format's version, for root alone."""
    write_atomic(path, json.dumps(dict(state, format=STATE_FORMAT), indent=1, sort_keys=True) + "\n", 0o600)


def file_diff(path: str, before: Optional[str], after: Optional[str]) -> Dict[str, str]:
    """One entry of a result's `diff`. None stands for no file."""
    return {
        "before_header": "/dev/null" if before is None else path,
        "after_header": "/dev/null" if after is None else path,
        "before": before or "",
        "after": after or "",
    }
