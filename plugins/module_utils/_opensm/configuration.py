# SPDX-License-Identifier: GPL-3.0-or-later
"""Put a subnet manager's files in place: all are checked before the first is written."""

import os
import re
import stat
import time
from typing import Any, Dict, List, Mapping, Optional

from .._files import file_diff, read_state, state_path, write_atomic, write_state
from .._host import Host, run
from . import conf, partition_file
from .installation import MARK, PROGRAM, STATE

Record = Dict[str, Any]

PREVIOUS = state_path("opensm", "previous.json")
BACKUPS = state_path("opensm", "backup")
_COMPLAINT = re.compile(r"Unrecognized token|Invalid Cached Option|Parsing error")


class Failure(Exception):
    pass


def check(files: List[Record]) -> None:
    for file in files:
        if file["kind"] == "partitions":
            try:
                partition_file.parse(file["content"])
            except partition_file.BadFile as error:
                message = "opensm would not accept {0}: {1}. No file was changed."
                raise Failure(message.format(file["path"], error)) from None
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


def diffs(host: Host, files: List[Record], links: Mapping[str, Optional[str]]) -> List[Record]:
    found = []
    for file in files:
        before = host.read(file["path"])
        if before is not None and file["kind"] == "options":
            before = conf.hide(before)
        found.append(file_diff(file["path"], before, file["content"]))
    for path, target in sorted(links.items()):
        old, new = (f"link to {end}\n" if end else None for end in (host.readlink(path), target))
        found.append(file_diff(path, old, new))
    return found


def with_keys(host: Host, files: List[Record], given: Mapping[str, Any], main: Optional[str]) -> List[Record]:
    """The files with their keys: the inventory's, else those that the main file has."""
    keys = conf.secrets((host.read(main) if main else None) or "")
    for name, value in given.items():
        keys[str(name).strip().lower()] = conf.key_text(value) or ""
    try:
        return [
            dict(file, content=conf.reveal(file["content"], keys))
            if file["kind"] == "options" and file["content"]
            else file
            for file in files
        ]
    except KeyError as error:
        raise Failure(f"{main} lost its {error} during the run. Run again.") from None


def write(host: Host, files: List[Record], links: Mapping[str, Optional[str]], state: Optional[Record]) -> None:
    """The state goes first. It names the reloads and restarts that are due, so a run that is cut off loses none."""
    if state is not None:
        if state["pending"]:
            _remember_previous(host, files, bool((read_state(STATE) or {}).get("pending")))
        write_state(STATE, dict(state, written=time.time()))
    for file in files:
        _back_up(host, file["path"])
        _put(file)
    for path, target in links.items():
        if os.path.lexists(path):
            os.unlink(path)
        if target:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            os.symlink(target, path)


def forget() -> None:
    for path in (PREVIOUS, STATE):
        if os.path.exists(path):
            os.unlink(path)


def done(unit: str, guid: str) -> None:
    """The unit has come up on its port, with the files as they are."""
    state = read_state(STATE)
    if state and (state["pending"].pop(unit, None) or guid in state.get("untried", ())):
        write_state(STATE, dict(state, untried=[other for other in state.get("untried", ()) if other != guid]))
    if state and not state["pending"] and os.path.exists(PREVIOUS):
        os.unlink(PREVIOUS)


def restore() -> bool:
    """Put back the files that the running managers were started with. False if there are none."""
    previous = read_state(PREVIOUS)
    for file in previous["files"] if previous else ():
        _put(file)
    return bool(previous)


def _put(file: Record) -> None:
    if file["content"] is not None:
        if os.path.islink(file["path"]) and not os.path.isfile(file["path"]):
            os.unlink(file["path"])  # A masked unit.
        write_atomic(file["path"], file["content"], int(file["mode"], 8))
    elif os.path.lexists(file["path"]):
        os.unlink(file["path"])


def _remember_previous(host: Host, files: List[Record], resumed: bool) -> None:
    kept = {file["path"]: file for file in ((read_state(PREVIOUS) if resumed else None) or {"files": []})["files"]}
    for path in (file["path"] for file in files):
        status = host.stat(path)
        mode = f"{stat.S_IMODE(status.st_mode):04o}" if status else None
        kept.setdefault(path, {"path": path, "content": host.read(path), "mode": mode})
    write_state(PREVIOUS, {"files": list(kept.values())})


def _back_up(host: Host, path: str) -> None:
    """Not beside the file: RHEL's launcher starts a manager for each opensm.conf.<digit>."""
    content = host.read_bytes(path)
    if content and not content.startswith(MARK.encode()):
        name = f"{path.strip('/').replace('/', '_')}.{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"
        write_atomic(os.path.join(BACKUPS, name), content, 0o600)
