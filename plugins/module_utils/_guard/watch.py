# SPDX-License-Identifier: GPL-3.0-or-later
"""Watch the management path, and run the rollback if it stays dead.

ib_guard copies this file to the host, where a systemd timer runs it with no controller in reach. So it imports
nothing of the collection.
"""

import fcntl
import json
import os
import select
import socket
import struct
import subprocess
import sys
import time
from typing import TYPE_CHECKING, Any, List, Mapping, Optional, Sequence, Tuple

DIRECTORY = "/var/lib/ibstack/guard"
ARMED = DIRECTORY + "/armed.json"
LAST = DIRECTORY + "/last.json"
# Under /run, so that its absence shows a boot since the guard was armed.
SAME_BOOT = "/run/ibstack-guard.armed"
LOCK = "/run/ibstack.lock"
UNITS = "/etc/systemd/system/ibstack-guard"
TIMER = "ibstack-guard.timer"
SERVICE = "ibstack-guard.service"

NEEDS_REBOOT, NOTHING_TO_RESTORE = 3, 4
LOCK_PATIENCE = 2 * 3600
RESTORE_TIMEOUT = 2 * 3600
# Only a restore that a power cut interrupted is started again.
MAX_ATTEMPTS = 2

if TYPE_CHECKING:
    from .timer import Armed, Path


def _log(line: str) -> None:
    """To the journal, at once: a reboot may follow."""
    sys.stdout.write(line + "\n")
    sys.stdout.flush()


def call(argv: Sequence[str], timeout: float = 30) -> Tuple[int, str]:
    env = dict(os.environ, LC_ALL="C", PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
    try:
        done = subprocess.run(
            list(argv),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=timeout,
            env=env,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return 127, str(error)
    return done.returncode, done.stdout.decode("utf-8", "replace")


def interface_of(address: str) -> Optional[str]:
    for line in call(["ip", "-o", "address", "show"])[1].splitlines():
        words = line.split()
        if len(words) > 3 and words[3].partition("/")[0] == address:
            return words[1]
    return None


def _echo(source: str, target: str, interface: str) -> bool:
    """One ICMP echo, with no need for a ping program."""
    six = ":" in target
    token = os.urandom(12)
    packet = struct.pack("!BBH", 128 if six else 8, 0, 0) + token
    if not six:
        total = sum(struct.unpack("!8H", packet))
        packet = packet[:2] + struct.pack("!H", 0xFFFF - total % 0xFFFF) + token
    family, protocol = (socket.AF_INET6, socket.IPPROTO_ICMPV6) if six else (socket.AF_INET, socket.IPPROTO_ICMP)

    def place(address: str) -> Any:
        return socket.getaddrinfo(address + "%" + interface if address.startswith("fe80") else address, 0, family)[0][4]

    deadline = time.monotonic() + 2
    try:
        with socket.socket(family, socket.SOCK_RAW, protocol) as raw:
            raw.bind(place(source))
            raw.sendto(packet, place(target))
            while time.monotonic() < deadline and select.select([raw], [], [], max(deadline - time.monotonic(), 0))[0]:
                data = raw.recv(2048)
                reply = data if six else data[(data[0] & 15) * 4 :]
                if reply[0] == (129 if six else 0) and reply[4:] == token:
                    return True
    except OSError:
        pass
    return False


def answers(source: str, peer: str, interface: str) -> bool:
    """A neighbour that drops pings must still answer ARP, which the attempt has just provoked."""
    return _echo(source, peer, interface) or "REACHABLE" in call(["ip", "neighbour", "show", "to", peer])[1]


def fault(paths: List["Path"]) -> Optional[str]:
    """What is wrong with the management path, or None. An interface may have changed its name."""
    for path in paths:
        address, peers = path["address"], path["peers"]
        interface = interface_of(address)
        if interface is None:
            return f"no interface has the address {address}"
        if "LOWER_UP" not in call(["ip", "-o", "link", "show", "dev", interface])[1]:
            return f"{interface} ({address}) has no link"
        if peers and not any(answers(address, peer, interface) for peer in peers):
            return f"no answer from {' or '.join(peers)} to {address}"
    return None


def _lock_is_held() -> bool:
    with open(LOCK, "a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def watch(state: "Armed") -> Optional[str]:
    """The fault that lasted for the whole timeout, or None once the path has worked for as long.

    Time under the host's lock does not count: an install is at work, and may yet fix or break the path.
    """
    timeout = state["timeout"]
    started = free_since = same_since = time.monotonic()
    dead = None
    while True:
        now = time.monotonic()
        if _lock_is_held() and now - started < LOCK_PATIENCE:
            free_since = same_since = now
        else:
            found = fault(state["paths"])
            if bool(found) != dead:
                dead, same_since = bool(found), now
                _log(f"management path: {found or 'works'}")
            # A path that comes and goes lets the administrator in.
            if now - same_since >= timeout or (not found and now - free_since >= 4 * timeout):
                return found
        time.sleep(min(5, timeout / 5))


def load(path: str) -> Optional["Armed"]:
    try:
        with open(path) as stream:
            state: Armed = json.load(stream)
    except FileNotFoundError:
        return None
    return state


def save(path: str, state: Mapping[str, object]) -> None:
    with open(os.open(path + "~", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as stream:
        json.dump(dict(state, format=1), stream, indent=1, sort_keys=True)
        stream.flush()
        os.fsync(stream.fileno())
    os.replace(path + "~", path)
    directory = os.open(DIRECTORY, os.O_RDONLY)
    os.fsync(directory)
    os.close(directory)


def record(outcome: str, detail: str) -> None:
    _log(f"{outcome}: {detail}")
    save(LAST, {"outcome": outcome, "detail": detail, "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())})


def remove() -> None:
    """Take the guard off the host. Its last outcome stays."""
    # First, since without this file the rest does nothing.
    _unlink(ARMED)
    call(["systemctl", "disable", "--now", TIMER])
    for path in (UNITS + ".timer", UNITS + ".service", SAME_BOOT, DIRECTORY + "/watch.py"):
        _unlink(path)
    call(["systemctl", "daemon-reload"], 120)


def _unlink(path: str) -> None:
    if os.path.lexists(path):
        os.unlink(path)


def _returns(state: "Armed") -> bool:
    deadline = time.monotonic() + min(state["timeout"], 120)
    while fault(state["paths"]):
        if time.monotonic() > deadline:
            return False
        time.sleep(1)
    return True


def restore(state: "Armed", reason: str) -> None:
    save(ARMED, dict(state, attempts=state["attempts"] + 1, reason=reason))
    record("restoring", reason)
    code, said = call(state["restore"], RESTORE_TIMEOUT)
    _log(said)
    reboot = False
    # Within the boot of the change, a dead path is still its doing, though it has rolled itself back.
    if code == NOTHING_TO_RESTORE and not os.path.exists(SAME_BOOT):
        record("nothing-to-restore", reason)
    elif code not in (0, NEEDS_REBOOT, NOTHING_TO_RESTORE):
        tail = " | ".join(said.strip().splitlines()[-10:])
        record("restore-failed", f"{reason}; {state['restore'][0]} gave {code}: {tail}")
    elif _returns(state):
        record("restored-reboot-due" if code == NEEDS_REBOOT else "restored", reason)
    else:
        reboot = state["reboot"]
        record("restored-rebooted" if reboot else "restored-reboot-due", reason)
    remove()
    if reboot:
        call(["systemctl", "--no-block", "reboot"])


def main() -> None:
    state = load(ARMED)
    if state is None or state.get("format") != 1:
        return
    if state["attempts"] >= MAX_ATTEMPTS:
        record("restore-failed", f"{state['reason']}; the restore was interrupted twice")
        remove()
        return
    reason = state["reason"] if state["attempts"] else watch(state)
    if reason:
        restore(state, reason)
        return
    record("stood-down", "the management path works")
    if not os.path.exists(SAME_BOOT):
        remove()


if __name__ == "__main__":
    main()
