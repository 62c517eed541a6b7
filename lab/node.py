# SPDX-License-Identifier: GPL-3.0-or-later
"""One VM of a lab: its identity, its ports, and the faults that can be planted on them."""

from __future__ import annotations

import base64
import shlex
import time
from pathlib import Path

from . import pci, secure_boot
from .common import LabError, run
from .fabric.network import Network
from .fabric.port import SPEEDS, WIDTHS
from .image import Image
from .qemu import Machine
from .shell import Shell

FIRST_GUID = 0x0200000300001000


class Node(Shell):
    def __init__(
        self, index: int, rails: int, machine: Machine, network: Network, image: Image, directory: Path, on_pci: bool
    ) -> None:
        super().__init__(f"node{index + 1}", machine, image.key, directory)
        self.index, self.rails, self._on_pci = index, rails, on_pci
        self.number = 11 + index  # the last part of each of its addresses
        self.address = f"192.0.2.{self.number}"
        self._network, self._image, self._directory = network, image, directory

    def guid(self, rail: int = 0) -> str:
        """The GUID of a rail's port, as ib_facts writes it."""
        return f"{FIRST_GUID + 0x1000 * self.index + 16 * rail + 1:#018x}"

    def connection(self) -> dict[str, object]:
        """The variables by which Ansible reaches this node."""
        return {
            "ansible_host": "127.0.0.1",
            "ansible_port": self.machine.ssh_port,
            "ansible_user": "root",
            "ansible_ssh_args": f"-F {self.ssh_config}",
            "ansible_ssh_timeout": 60,
            "ansible_python_interpreter": "/usr/bin/python3",
            "ib_management_address": self.address,
        }

    def take_identity(self, hosts: str) -> None:
        self.machine.resume()
        if self._on_pci:
            self.wait_for_boot()
        self.wait_until("true", 120)
        mac, node_guid = f"52:54:00:00:01:{self.number:02x}", int(self.guid(), 16) - 1
        identity = (
            f"{self.name} {self.address} {mac} {0 if self._on_pci else self.rails} {node_guid:#x} {time.time():.2f}"
        )
        self.run(f"sh /usr/local/lib/lab/become {identity}", stdin=hosts)
        for rail in range(self.rails):
            self.wait_for_port("INIT", rail)

    def install(self, *packages: str) -> None:
        """Install from the pool, as an administrator would: services start."""
        command = "DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends"
        self.run(f"{command} {shlex.join(packages)}", timeout=1200)

    def install_opensm(self) -> None:
        """Without its service, which would start a manager on every port."""
        self.run("systemctl mask --runtime --no-reload opensm.service")
        self.install("opensm")

    def install_kernel(self, headers: bool = False) -> str:
        """Install the newer kernel, which GRUB then boots by default, and return its release."""
        release = self._image.debian.kernels[1]
        self.install(f"linux-image-{release}", *([f"linux-headers-{release}"] if headers else []))
        return release

    @property
    def boot_id(self) -> str:
        return self.read("/proc/sys/kernel/random/boot_id").strip()

    def reboot(self) -> None:
        before = self.boot_id
        self.run("systemctl reboot", check=False, timeout=60)
        self.disconnect()
        self.wait_for_boot(after=before)

    def boot_securely(self, key: Path, certificate: Path) -> None:
        """Enrol a key (PEM; its certificate in DER), sign the adapter's driver with it, and boot under Secure Boot."""
        directory, debian = self._directory / f"{self.name}-uefi", self._image.debian
        directory.mkdir()
        release, path = self.run("uname -r; modinfo -n softhca").stdout.split()
        driver = directory / "softhca.ko"
        driver.write_bytes(base64.b64decode(self.run(f"base64 {path}").stdout))
        run(debian.headers(release) / "scripts/sign-file", "sha256", key, certificate, driver)
        self.put(driver, path)
        self.run("sync")
        self.disconnect()
        self.machine.restart(secure_boot.firmware(debian, directory, [certificate]))
        self.wait_for_boot()

    def reset(self, wait: bool = True) -> None:
        """Cut the power and restore it. What was not yet on disk is lost."""
        self.disconnect()
        self.machine.ask("system_reset")
        for rail in range(self.rails):
            with self._network.cable(self.index, rail) as port:
                port.powered = False
        if wait:
            self.wait_for_boot()

    def _device(self, rail: int) -> str:
        """The adapter's directory in sysfs, as shell text that holds if the adapter is renamed."""
        if not 0 <= rail < self.rails:
            raise LabError(f"{self.name} has no rail {rail}. Rails count from 0, and this lab has {self.rails}.")
        parent = f"bus/pci/devices/{pci.address(rail)}" if self._on_pci else f"devices/platform/softhca.{rail}"
        return f"/sys/{parent}/infiniband/*"

    def port(self, rail: int = 0) -> dict[str, str | int]:
        text = self.run(f"cd {self._device(rail)}/ports/1 && cat state phys_state lid sm_lid rate").stdout
        state, physical, lid, sm_lid, rate = (line.rpartition(": ")[2] for line in text.splitlines())
        return {
            "state": state,
            "physical_state": physical,
            "lid": int(lid, 16),
            "sm_lid": int(sm_lid, 16),
            "rate": rate,
        }

    def wait_for_port(self, state: str = "ACTIVE", rail: int = 0, timeout: float = 120) -> None:
        self.wait_until(f"grep -E {shlex.quote(state)} {self._device(rail)}/ports/1/state", timeout)

    def ping(self, address: str, size: int = 56, interface: str | None = None, wait: int = 10) -> bool:
        """Whether a packet with `size` bytes of data, not fragmented, is answered within `wait` seconds."""
        words = ["ping", "-c", "1", "-w", str(wait), "-M", "do", "-s", str(size)]
        command = shlex.join([*words, *(["-I", interface] if interface else []), address])
        # ping gives up at the first ICMP error, and an address that is still being resolved causes one.
        script = f"end=$((SECONDS + {wait})); until {command}; do [ $SECONDS -lt $end ] || exit 1; sleep 1; done"
        result = self.run(script, check=False)
        if result.rc not in (0, 1):
            raise LabError(f"{self.name} could not run ping: {result.stderr}")
        return result.rc == 0

    def pull_cable(self, rail: int = 0) -> None:
        self._device(rail)
        with self._network.cable(self.index, rail) as port:
            port.plugged = False
        self.wait_for_port("DOWN", rail)

    def plug_cable(self, rail: int = 0) -> None:
        self._device(rail)
        with self._network.cable(self.index, rail) as port:
            port.plugged = True
        self.wait_for_port("INIT|ARMED|ACTIVE", rail)

    def set_rate(self, rail: int = 0, width: int = 4, speed: str = "QDR") -> None:
        """Train the link again at another rate. The port is in INIT until a subnet manager sweeps."""
        if width not in WIDTHS or speed not in SPEEDS:
            raise LabError(f"No link runs at {width}X {speed}. Widths: {list(WIDTHS)}; speeds: {list(SPEEDS)}.")
        device = self._device(rail)
        with self._network.cable(self.index, rail) as port:
            port.width, port.speed = WIDTHS[width], SPEEDS[speed]
        self.wait_until(f"grep '({width}X {speed})' {device}/ports/1/rate")

    def raise_counter(self, name: str, amount: int, rail: int = 0) -> None:
        """Add to a counter, named as in sysfs."""
        self.run(f"cd {self._device(rail)} && echo {shlex.quote(name)} {amount:d} > raise_counter")
