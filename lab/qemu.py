# SPDX-License-Identifier: GPL-3.0-or-later
"""One QEMU process, and the choice between KVM and emulation."""

from __future__ import annotations

import contextlib
import json
import os
import platform
import shlex
import socket
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .common import LabError, cache, digest, run, say, wait_for
from .image import Image

QEMU = "qemu-system-x86_64"
HARDWARE = ["-nodefaults", "-display", "none", "-machine", "pc", "-smp", "1", "-m", "1536"]
CPU = {"kvm": ["-accel", "kvm", "-cpu", "host"], "tcg": ["-accel", "tcg,tb-size=512", "-cpu", "qemu64,+rdrand"]}
# The kernel ends the VM if this process is killed and cannot.
TIED = ["setpriv", "--pdeathsig", "KILL"]
NICE = -8


def this_boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text()


def accelerator(image: Image) -> str:
    """KVM if the guest's kernel really boots with it: under some hypervisors /dev/kvm opens and the guest hangs."""
    chosen = os.environ.get("IBSTACK_LAB_ACCEL", "").strip().lower()
    if chosen in CPU:
        return chosen
    if chosen:
        raise LabError(f"IBSTACK_LAB_ACCEL is {chosen!r}. Set it to kvm or tcg, or leave it unset.")
    if platform.machine() != "x86_64" or not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return "tcg"
    verdict = cache() / f"accelerator-{digest(this_boot())}"
    if not verdict.exists():
        say("checking whether KVM can boot the guest")
        boot = ["-no-reboot", "-serial", "stdio", "-kernel", str(image.linux), "-append", "console=ttyS0 panic=-1"]
        command = [*TIED, QEMU, *HARDWARE, *CPU["kvm"], *boot]
        try:
            console = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10).stdout
        except subprocess.TimeoutExpired:
            console = b""
        verdict.write_text("kvm" if b"Unable to mount root fs" in console else "tcg")
    return verdict.read_text()


def overlay(base: Path, disk: Path) -> Path:
    run("qemu-img", "create", "-q", "-f", "qcow2", "-F", "raw" if base.suffix == ".img" else "qcow2", "-b", base, disk)
    return disk


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _favour(pid: int) -> None:
    """A guest's timeouts run on the wall clock, so on a busy machine it needs more than an equal share."""
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, pid, NICE)
    with contextlib.suppress(OSError):  # Where the scheduler shares by session, only this counts.
        Path(f"/proc/{pid}/autogroup").write_text(str(NICE))


def option(path: Path) -> str:
    return str(path).replace(",", ",,")


class Machine:
    """A running VM. Its only way in is ssh on a loopback port, and it has no way out."""

    def __init__(
        self,
        image: Image,
        accel: str,
        disk: Path,
        cards: list[socket.socket],
        memory: Path | None = None,
        more_hardware: Sequence[str] = (),
    ) -> None:
        self._more_hardware = more_hardware
        self.ssh_port = _free_port()
        self.console = disk.with_suffix(".console")
        self._log = disk.with_suffix(".log")
        self._parts = image, accel, disk, cards
        incoming = ["-incoming", f"exec:cat {shlex.quote(str(memory))}"] if memory else []
        self._start(["-kernel", str(image.loader), *incoming])

    def restart(self, firmware: list[str]) -> None:
        """Power off, and start the same disk and cards with other firmware."""
        self.stop()
        self._start(firmware)

    def _start(self, boot: list[str]) -> None:
        image, accel, disk, cards = self._parts
        ours, theirs = socket.socketpair()
        backends = [f"user,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:{self.ssh_port}-:22"]
        backends += [f"socket,fd={card.fileno()}" for card in cards]
        command = [*TIED, QEMU, *HARDWARE, *CPU[accel], "-serial", f"file:{self.console}"]
        # Named, since a device with no bus would go to the one that was added last.
        bus = ",bus=pcie.0" if self._more_hardware else ""
        command += self._more_hardware
        command += ["-chardev", f"socket,id=qmp,fd={theirs.fileno()}", "-mon", "chardev=qmp,mode=control"]
        command += ["-drive", f"if=none,id=root,format=qcow2,cache=unsafe,file={option(disk)}"]
        command += ["-drive", f"if=none,id=pool,format=raw,readonly=on,file={option(image.pool)}"]
        command += ["-device", f"virtio-blk-pci,drive=root,id=disk{bus}", "-device", f"virtio-blk-pci,drive=pool{bus}"]
        for number, backend in enumerate(backends, 1):
            command += ["-netdev", f"{backend},id=n{number}"]
            command += ["-device", f"virtio-net-pci,netdev=n{number},mac=52:54:00:00:00:0{number},romfile={bus}"]
        command += boot
        with theirs, ours, self._log.open("w") as log:
            descriptors = [theirs.fileno(), *(card.fileno() for card in cards)]
            # Its own session keeps Ctrl-C from it: we stop it in order.
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, pass_fds=descriptors, start_new_session=True
            )
            self._monitor = ours.makefile("rw")
        self._greeted = False
        _favour(self._process.pid)

    def ask(self, command: str, **arguments: object) -> Any:
        if not self._greeted:
            self._greeted = True
            self.ask("qmp_capabilities")
        try:
            print(json.dumps({"execute": command, "arguments": arguments}), file=self._monitor, flush=True)
            for line in self._monitor:
                reply = json.loads(line)
                if "error" in reply:
                    raise LabError(f"QEMU refused {command}: {reply['error']['desc']}")
                if "return" in reply:
                    return reply["return"]
        except ConnectionError:
            pass
        raise LabError(f"QEMU has stopped. {self._log.read_text()}")

    def resume(self) -> None:
        wait_for(lambda: self.ask("query-status")["status"] != "inmigrate", "the snapshot to load", 120, 0.1)
        self.ask("cont")

    def save(self, memory: Path) -> None:
        self.ask("stop")
        self.ask("migrate-set-parameters", **{"max-bandwidth": 1 << 40})
        self.ask("migrate", uri=f"exec:cat > {shlex.quote(str(memory))}")
        wait_for(lambda: self.ask("query-migrate")["status"] in ("completed", "failed"), "the snapshot", 300)
        if (outcome := self.ask("query-migrate"))["status"] != "completed":
            raise LabError(f"QEMU could not save the VM: {outcome}")

    def stop(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
