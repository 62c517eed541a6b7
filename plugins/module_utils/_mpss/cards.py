# SPDX-License-Identifier: GPL-3.0-or-later
"""The cards and the services that run them."""

import re
import time
from typing import Dict, List, Sequence

from .._kmod import loaded
from .._kmod.tree import Tree
from .._system.commands import tail
from .._system.errors import Failure
from .._system.host import Host
from .._system.shell import Shell
from .._system.units import systemd_runs
from . import catalog, micctrl

CLASS = "/sys/class/mic/"
OWN_PROCESSES = ("mpssd", "mpxyd", "ibpd", "micrasd", "micsmc", "relmond")
UNIT_DIRECTORIES = ("/usr/lib/systemd/system/", "/lib/systemd/system/", "/etc/systemd/system/")
SETTLING = ("booting", "resetting")
# In /proc/net/tcp: the address of a peer's port 22, with its bytes reversed, and the state ESTABLISHED.
SSH_PEER = re.compile(r"^ *\d+: \S+ ([0-9A-F]{8}):0016 01 ", re.M)


def fitted(host: Host) -> Dict[str, int]:
    """How many cards of each generation the PCI bus has."""
    directories = [path[: -len("vendor")] for path in host.glob("/sys/bus/pci/devices/*/vendor")]
    ids = [
        host.value(directory + "device") or ""
        for directory in directories
        if host.value(directory + "vendor") == "0x8086"
    ]
    return {
        "x100": len([each for each in ids if re.match(r"0x225[0-9a-e]$", each)]),
        "x200": len([each for each in ids if each in ("0x2260", "0x2262")]),
    }


def states(host: Host) -> Dict[str, str]:
    names = [name for name in host.listdir(CLASS) if re.match(r"mic\d+$", name)]
    return {name: host.value(CLASS + name + "/state") or "unreadable" for name in names}


def unconfigured(host: Host) -> List[str]:
    return [name for name in states(host) if not host.exists(f"/etc/mpss/{name}.conf")]


def services(host: Host) -> List[str]:
    """Those that are installed, in the order in which they start."""
    return [
        name
        for name in catalog.SERVICES
        if host.exists("/etc/init.d/" + name) or any(host.exists(top + name + ".service") for top in UNIT_DIRECTORIES)
    ]


def users(host: Host) -> List[str]:
    """Programs that work on a card. Restarting MPSS would kill them."""
    found = []
    for pid in filter(str.isdigit, host.listdir("/proc")) if host.isdir("/dev/mic") else []:
        targets = (host.readlink(path) or "" for path in host.glob("/proc/" + pid + "/fd/*"))
        name = host.value("/proc/" + pid + "/comm")
        if name not in OWN_PROCESSES and any(target.startswith("/dev/mic/") for target in targets):
            found.append(f"process {name} ({pid}) is using a Xeon Phi")
    return found + [f"an ssh session is open on {name}" for name in _logged_into(host)]


def _logged_into(host: Host) -> List[str]:
    """A native job holds no device on the host. Other connections say nothing: a card's NFS mount keeps one open."""
    table = host.read("/proc/net/tcp") or ""
    peers = {".".join(map(str, reversed(bytes.fromhex(peer)))) for peer in SSH_PEER.findall(table)}
    settings = {name: host.read(f"/etc/mpss/{name}.conf") or "" for name in states(host)}
    address = re.compile(r"^\s*Network\s.*\bmicip=(\S+)", re.M | re.I)
    return [name for name, text in sorted(settings.items()) if peers.intersection(address.findall(text))]


def daemon_runs(host: Host) -> bool:
    """Whether systemd has started mpssd or not."""
    return host.runs("mpssd")


def stale(host: Host, kernel: str) -> bool:
    """Whether the loaded mic is another build than the one on disk."""
    module = Tree(host, kernel).module("mic") if "mic" in (loaded.modules(host) or {}) else None
    return module is not None and loaded.same_build(host, "mic", module) is False


def stop(shell: Shell) -> None:
    """mpxyd holds mic, and ofed-mic needs the cards up to stop their side."""
    host = Host()
    for name in reversed(services(host)) if systemd_runs(host) else []:
        shell.run(["systemctl", "stop", name + ".service"])
        # One that was started behind systemd's back is not its unit's to stop.
        script = "/etc/init.d/" + name
        if host.exists(script) and shell.run([script, "status"]).rc == 0:
            shell.run([script, "stop"])
    if "mic" in (loaded.modules(host) or {}):
        shell.run(["modprobe", "-r", "mic"])


def start(shell: Shell, commands: Sequence[Sequence[str]], timeout: float) -> None:
    """Load the driver, configure the cards, and start what is not running. Success is every card online."""
    host = Host()
    if "mic_host" in (loaded.modules(host) or {}):
        shell.check(["modprobe", "-r", "mic_host"], {1: "the kernel's own driver holds the cards; reboot"})
    shell.check(["modprobe", "mic"], {1: "the driver does not load; see dmesg"})
    if not states(host):
        raise Failure("The mic driver is loaded and has found no card. Enable 64-bit PCI addresses in the BIOS.")
    unit = host.run(["systemctl", "is-active", "mpss.service"]).out.split()
    try:
        if not daemon_runs(host) and not set(unit).intersection(catalog.UP):
            micctrl.configure(host, shell, commands)
    except Failure as error:
        raise Failure(f"{error}\n{_start_anyway(host, shell, timeout)}") from None
    _start_services(host, shell, timeout)


def _start_anyway(host: Host, shell: Shell, timeout: float) -> str:
    """A bad command must not leave the cards down."""
    try:
        _start_services(host, shell, timeout)
    except Failure as error:
        return f"The cards could NOT be started without that command: {error}"
    return "The cards are online without that command and those after it."


def _start_services(host: Host, shell: Shell, timeout: float) -> None:
    shell.check(["systemctl", "daemon-reload"])
    _start_unit(shell, "mpss")
    _wait(host, timeout)
    for name in services(host)[1:]:
        _start_unit(shell, name)


def _start_unit(shell: Shell, name: str) -> None:
    if shell.run(["systemctl", "start", name + ".service"]).rc != 0:
        log = shell.run(["journalctl", "--unit", name + ".service", "--boot", "--lines=15", "--output=cat"]).out
        raise Failure(f"The service {name} did not start. Its log ends:\n{tail(log)}")


def _wait(host: Host, timeout: float) -> None:
    deadline = time.monotonic() + timeout
    while set(states(host).values()) & set(SETTLING) and time.monotonic() < deadline:
        time.sleep(1)
    others = [f"{name} is '{now}'" for name, now in sorted(states(host).items()) if now != "online"]
    if others:
        raise Failure(
            f"A Xeon Phi is not online: {', '.join(others)}. Try `micctrl --reset --wait` and `micctrl --boot`, and "
            "read /var/log/mpssd. After a change of release, a card may need its flash updated."
        )
