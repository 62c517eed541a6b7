# SPDX-License-Identifier: GPL-3.0-or-later
"""Configure the cards. micctrl refuses most of this while mpssd runs."""

from typing import List, Optional, Sequence

from .._system.host import Host
from .._system.shell import Shell
from . import state

DEFAULTS = "/etc/mpss/default.conf"
KEY = "/root/.ssh/id_rsa"
# The comment of a key that the role has made.
KEY_COMMENT = "ibstack-mpss"

Commands = Sequence[Sequence[str]]


def pending(wanted: Commands, done: Commands) -> List[List[str]]:
    """The commands from the first that differs. Some fail when they are repeated."""
    same = 0
    while same < min(len(wanted), len(done)) and list(wanted[same]) == list(done[same]):
        same += 1
    return [list(command) for command in wanted[same:]]


def undelivered_key(host: Host, record: state.State) -> Optional[str]:
    """Only a key of ours: --sshkeys replaces the whole of root's .ssh on the cards."""
    public = host.value(KEY + ".pub") or ""
    return public if public.endswith(" " + KEY_COMMENT) and public != record["ssh_key"] else None


def configure(host: Host, shell: Shell, commands: Commands) -> None:
    # It adds what is missing, as for a new card or a new release, and keeps the rest, root's keys included.
    shell.check(["micctrl", "--initdefaults"])
    record = state.read(host)
    key = undelivered_key(host, record)
    if key:
        shell.check(["micctrl", "--sshkeys=root"])
        state.update(ssh_key=key)
    todo = pending(commands, record["micctrl"])
    done = [list(command) for command in commands[: len(commands) - len(todo)]]
    for command in todo:
        if not _adds_a_bridge_that_is_there(host, command):
            shell.check(["micctrl", *command])
        done.append(command)
        state.update(micctrl=done)


def _adds_a_bridge_that_is_there(host: Host, command: Sequence[str]) -> bool:
    """micctrl keeps it as `Bridge name type ip netbits mtu`. With other values, its own error is the answer."""
    option, _sign, name = command[0].partition("=")
    given = {word.rpartition("=")[2].lower() for word in command}
    rows = map(str.split, (host.read(DEFAULTS) or "").splitlines()) if option == "--addbridge" else ()
    return any(row[:2] == ["Bridge", name] and given <= {field.lower() for field in row} for row in rows)
