# SPDX-License-Identifier: GPL-3.0-or-later
"""Put a subnet manager's files in place: all are checked before the first is written."""

import os
import re
import time
from typing import Any, List, Mapping, Optional

from .._subnet import partition_file
from .._system.commands import run
from .._system.errors import Failure
from .._system.files import Change, Diff, diff, remove
from .._system.host import Host
from .._system.state import Stored, state_path
from .._system.transaction import Journal, back_up, change_files
from . import conf
from .installation import MARK, PROGRAM, STATE
from .types import ManagerFile, State

RECORD = Stored(STATE, State)
# The files that the running managers were started with.
JOURNAL = Journal(state_path("opensm", "previous.json"))
_COMPLAINT = re.compile(r"Unrecognized token|Invalid Cached Option|Parsing error")


def check(files: List[ManagerFile]) -> None:
    for file in files:
        if file["content"] is None:
            continue
        if file["kind"] == "partitions":
            try:
                partition_file.parse(file["content"])
            except partition_file.BadFile as error:
                raise Failure(f"opensm would not accept {file['path']}: {error}. No file was changed.") from None
        elif file["kind"] == "options" and os.path.exists(PROGRAM):
            _check_options(file["content"])


def _check_options(content: str) -> None:
    """opensm exits 0 whatever it thinks of a file, and sends each value to syslog, so it gets no keys here."""
    own = conf.parse(content.partition(conf.OWN_PART)[2].partition("\n")[2])
    text = "".join(f"{name} {'1' if conf.is_secret(name) else value}\n" for name, value in own)
    answer = run([PROGRAM, "--config", "/dev/stdin", "--create-config", "/dev/null"], stdin=text)
    complaints = [line.strip() for line in (answer.out + answer.err).splitlines() if _COMPLAINT.search(line)]
    if complaints:
        raise Failure(
            f"opensm does not accept its options: {'; '.join(complaints)}. Correct opensm_options or opensm_keys. No "
            "file was changed."
        )


def diffs(host: Host, files: List[ManagerFile], links: Mapping[str, Optional[str]]) -> List[Diff]:
    found = []
    for file in files:
        before = host.read(file["path"])
        if before is not None and file["kind"] == "options":
            before = conf.hide(before)
        found.append(diff(file["path"], before, file["content"]))
    for path, target in sorted(links.items()):
        old, new = (f"link to {end}\n" if end else None for end in (host.readlink(path), target))
        found.append(diff(path, old, new))
    return found


def with_keys(host: Host, files: List[ManagerFile], given: Mapping[str, Any], main: Optional[str]) -> List[ManagerFile]:
    """The files with their keys: the inventory's, else those that they keep."""
    ours = {str(name).strip().lower(): conf.key_text(value) or "" for name, value in given.items()}

    def revealed(file: ManagerFile) -> ManagerFile:
        source = file.get("keys_from") or main
        keys = {**conf.secrets((host.read(source) if source else None) or ""), **ours}
        try:
            return {**file, "content": conf.reveal(file["content"] or "", keys)}
        except KeyError as error:
            raise Failure(f"{source} lost its {error} during the run. Run again.") from None

    return [revealed(file) if file["kind"] == "options" and file["content"] else file for file in files]


def write(files: List[ManagerFile], links: Mapping[str, Optional[str]], state: Optional[State]) -> None:
    """The state goes first. It names the reloads and restarts that are due, so a run that is cut off loses none."""
    changes = [Change(file) for file in files]
    back_up("opensm", [each for each in changes if not (each.old or b"").startswith(MARK.encode())])
    if state is not None:
        before = RECORD.find()
        if state["pending"]:
            JOURNAL.record(changes, resumed=bool(before and before["pending"]))
        RECORD.write({**state, "written": time.time()})
    change_files(changes)
    for path, target in links.items():
        remove(path)
        if target:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            os.symlink(target, path)


def forget() -> None:
    JOURNAL.close()
    remove(STATE)


def done(unit: str, guid: str) -> None:
    """The unit has come up on its port, with the files as they are."""
    state = RECORD.find()
    if state and (state["pending"].pop(unit, None) or guid in state.get("untried", ())):
        RECORD.write({**state, "untried": [other for other in state.get("untried", ()) if other != guid]})
    if state and not state["pending"]:
        JOURNAL.close()
