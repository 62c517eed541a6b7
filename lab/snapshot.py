# SPDX-License-Identifier: GPL-3.0-or-later
"""A VM that has just booted, saved once. Every VM of every lab starts from it, in seconds."""

from __future__ import annotations

import contextlib
import shutil
import tempfile
from pathlib import Path

from . import qemu
from .common import building, digest, run, say
from .fabric.network import Network
from .image import Image
from .shell import Shell


class Snapshot:
    def __init__(self, image: Image) -> None:
        self.image = image
        self.accel = qemu.accelerator(image)
        processor = qemu.this_boot() if self.accel == "kvm" else ""  # The cache may move to another machine.
        key = digest(run(qemu.QEMU, "--version"), qemu.HARDWARE, qemu.CPU[self.accel], processor)
        self.directory = image.directory / f"{self.accel}-{key}"
        self.disk, self.memory = self.directory / "booted.qcow2", self.directory / "memory"

    def build(self) -> Snapshot:
        with building():
            if not self.memory.exists():
                for stale in self.image.directory.glob(f"{self.accel}-*"):
                    shutil.rmtree(stale)
                self.directory.mkdir()
                self._boot_and_save()
        return self

    def _boot_and_save(self) -> None:
        say(f"booting the image with {self.accel.upper()} (once; up to two minutes)")
        partial = self.memory.with_suffix(".partial")
        with contextlib.ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ibstack-lab-")))
            network = stack.enter_context(contextlib.closing(Network(1, 0, False)))
            cards = [network.lan[0].far_end, network.wires[0].far_end]
            machine = qemu.Machine(self.image, self.accel, qemu.overlay(self.image.disk, self.disk), cards)
            stack.callback(machine.stop)
            shell = Shell("image", machine, self.image.key, scratch)
            stack.callback(shell.disconnect)
            shell.wait_for_boot()
            shell.run("update-grub && modprobe ib_core && sync")
            shell.disconnect()
            machine.save(partial)
        partial.rename(self.memory)
