# SPDX-License-Identifier: GPL-3.0-or-later
"""Stop the stack that runs, and load the one on disk."""

import os
import time
from typing import Iterable, List, Optional, Sequence

from .._facts import management, stack
from .._kmod import loaded, names
from .._pkg import database
from .._system.commands import run, tail
from .._system.errors import Failure
from .._system.host import Host
from .._system.release import systemd_runs
from .._system.shell import Shell
from .._system.units import is_enabled
from .._typing import NotRequired, TypedDict
from . import devices, risks

OPENIBD = "/etc/init.d/openibd"
SUBNET_MANAGERS = ("opensm", "opensmd")
# In the order in which they stop.
SERVICES = (
    "mpxyd",
    "ofed-mic",
    "ufm-enterprise",
    "ufmd",
    "opensm@*",
    *SUBNET_MANAGERS,
    "srp_daemon*",
    "ibacm",
    "iwpmd",
    "rdma-ndd",
)
DEVICE_WAIT = 60


class Running(TypedDict):
    services: List[str]
    enabled: List[str]
    adapters: NotRequired[List[devices.Present]]
    modules: List[str]


def reasons_to_wait(host: Host, address: Optional[str]) -> List[str]:
    return risks.reasons(management.collect(host, address))


def is_held() -> bool:
    """For a rollback, the management path is no reason to wait: it is what has been lost.

    Nor is the vendor's NVMe driver, beside which the inbox stack loads.
    """
    holders = management.collect(Host(), None)["holders"]
    return any(not each["service"] and (each["kind"], each["name"]) != ("module", "nvme") for each in holders)


def _units(*command: str) -> List[str]:
    answer = run(["systemctl", "--no-legend", "--no-pager", "--full", *command])
    return [line.split()[0] for line in answer.out.splitlines() if line.strip()]


def snapshot(host: Host) -> Running:
    """What runs now or is about to restart, for `start` to bring back."""
    services = []
    for pattern in SERVICES if systemd_runs(host) else ():
        services += _units("list-units", "--plain", "--state=active,auto-restart", pattern + ".service")
    in_memory = loaded.modules(host) or {}
    return {
        "services": services,
        "enabled": [name for name in SUBNET_MANAGERS if is_enabled(name + ".service")],
        "adapters": devices.present(host),
        "modules": [name for name in in_memory if name in names.WATCHED or name in management.RELOADED]
        + (in_memory["ib_core"].users if "ib_core" in in_memory else []),
    }


def _openibd(shell: Shell, verb: str) -> Optional[str]:
    """The end of its output, if it fails. The script itself, as an inactive unit would skip the stop."""
    if os.path.exists(OPENIBD):
        done = shell.run([OPENIBD, verb])
    elif systemd_runs(Host()) and _units("list-unit-files", "openibd.service"):
        done = shell.run(["systemctl", verb, "openibd.service"])
    else:
        return None
    return f"openibd {verb} exited with {done.rc}: {tail(done.out, 8)}" if done.rc else None


def stop(shell: Shell, before: Running) -> List[str]:
    """Gives reasons for a reboot if the modules would not go; all is then started again."""
    for unit in before["services"]:
        shell.run(["systemctl", "stop", unit])
    refused = _openibd(shell, "stop")
    if refused:
        _openibd(shell, "start")
        start_services(shell, before)
    return [refused] if refused else []


def stale(host: Host) -> List[str]:
    """Loaded modules that differ from those on disk."""
    return [module["name"] for module in stack.collect(host, database.installed(host))["loaded"]["stale"]]


def _unload(shell: Shell, host: Host, name: str) -> None:
    in_memory = loaded.modules(host) or {}
    module = in_memory.get(name)
    # To unload these would take the host's disks away.
    if module and not (name in names.NVME and "nvme" in in_memory):
        for user in module.users:
            _unload(shell, host, user)
        shell.run(["rmmod", name])


def _load(shell: Shell, modules: Iterable[str], strict: bool) -> None:
    for name in modules:
        done = shell.run(["modprobe", name])
        if done.rc != 0 and strict:
            raise Failure(f"The new modules do not load. {tail(done.out)}\n{_kernel_log()}")


def _await_devices(host: Host, before: Running, notices: Optional[List[str]]) -> None:
    had, core = before.get("adapters", []), (loaded.modules(host) or {}).get("ib_core")
    owed = devices.owed(had, core.users if core else [])
    deadline = time.monotonic() + DEVICE_WAIT
    while True:
        now = devices.present(host)
        lost = [device["name"] for device in devices.missing(owed, now)]
        if not lost:
            break
        if time.monotonic() > deadline:
            raise Failure(
                f"The new modules drive {len(owed) - len(lost)} of the host's {len(owed)} RDMA devices, and not "
                f"{', '.join(lost)}.\n{_kernel_log()}"
            )
        time.sleep(1)
    others = ", ".join(device["name"] for device in devices.missing(had, now))
    if others and notices is not None:
        notices.append(
            "These RDMA devices have not come back, being virtual functions or cards that the new stack has no RDMA "
            f"driver for: {others}."
        )


def check(shell: Shell, before: Running, modules: Sequence[str], notices: List[str]) -> None:
    """After a boot, what `start` asks of the new stack after a reload."""
    _load(shell, modules, strict=True)
    _await_devices(Host(), before, notices)


def start(shell: Shell, before: Running, modules: Sequence[str], notices: Optional[List[str]] = None) -> List[str]:
    """Gives reasons for a reboot if old modules stay in memory. New ones that do not work are a Failure."""
    host = Host()
    if systemd_runs(host):
        shell.run(["systemctl", "daemon-reload"])
    refused = _openibd(shell, "restart")
    for name in stale(host):
        _unload(shell, host, name)
    old = stale(host)
    stuck = [name for name in old if name not in names.NVME]
    if refused and not stuck:
        refused = _openibd(shell, "restart")
    if refused and not stuck:
        raise Failure("The new modules do not load. " + refused)
    # The new nvme_rdma does not load on the old NVMe core.
    _load(shell, [name for name in modules if name != "nvme_rdma" or old == stuck], strict=not stuck)
    _load(shell, reversed(before["modules"]), strict=False)
    if not stuck:
        _await_devices(host, before, notices)
    shell.run(["udevadm", "settle", "--timeout=60"])
    start_services(shell, before)
    return [f"the old {', '.join(old)} would not unload"] if old else []


def start_services(shell: Shell, before: Running) -> None:
    """Those that the new stack lacks fail here; their own roles install them again."""
    for unit in reversed(before["services"]):
        shell.run(["systemctl", "start", unit])


def _kernel_log() -> str:
    return tail(run(["dmesg"]).out, 8)


def _at_boot(shell: Shell, verb: str, name: str) -> None:
    """The unit by itself if the init script's half fails, as it does on a host with no SysV tools."""
    command = ["systemctl", "--root=/", verb, name + ".service"]
    if shell.run(command).rc != 0:
        shell.run(command, {"SYSTEMCTL_SKIP_SYSV": "1"})


def set_boot_services(shell: Shell, before: Running) -> None:
    """openibd starts at boot. A subnet manager does only if one did before: vendors' packages enable theirs."""
    _at_boot(shell, "enable", "openibd")
    for name in SUBNET_MANAGERS:
        if name in before["enabled"]:
            _at_boot(shell, "enable", name)
        elif not set(SUBNET_MANAGERS) & set(before["enabled"]):
            _at_boot(shell, "disable", name)
