# SPDX-License-Identifier: GPL-3.0-or-later
"""UEFI with Secure Boot, as on a server: Microsoft's keys, Debian's shim and GRUB, and a site's keys as MOKs."""

from __future__ import annotations

import shutil
import sys
import uuid
from collections.abc import Iterable
from pathlib import Path

from .common import run
from .debian import Debian, write
from .qemu import option

OVMF = Path("/usr/share/OVMF")
LOADERS = {
    "BOOTX64.EFI": ("shim-signed", "usr/lib/shim/shimx64.efi.signed"),
    "grubx64.efi": ("grub-efi-amd64-signed", "usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed"),
}
MENU = "search --file --set=root /boot/grub/grub.cfg\nconfigfile /boot/grub/grub.cfg\n"


def firmware(debian: Debian, directory: Path, certificates: Iterable[Path]) -> list[str]:
    """QEMU's options. The certificates are DER files."""
    partition, variables = directory / "esp", directory / "variables.fd"
    write(partition / "EFI/debian/grub.cfg", MENU)
    (partition / "EFI/BOOT").mkdir()
    for name, (package, path) in LOADERS.items():
        run("dpkg-deb", "--extract", debian.deb(package), directory / package)
        shutil.copy(directory / package / path, partition / "EFI/BOOT" / name)
    keys = [word for path in certificates for word in ("--add-mok", str(uuid.uuid4()), str(path))]
    run(sys.executable, "-m", "virt.firmware.vars", "-i", OVMF / "OVMF_VARS_4M.ms.fd", "-o", variables, *keys)
    return [
        "-machine", "q35,smm=on", "-global", "driver=cfi.pflash01,property=secure,value=on",
        "-drive", f"if=pflash,format=raw,readonly=on,file={OVMF}/OVMF_CODE_4M.ms.fd",
        "-drive", f"if=pflash,format=raw,file={option(variables)}",
        "-drive", f"if=none,id=esp,format=raw,readonly=on,file=fat:{option(partition)}",
        "-device", "virtio-blk-pci,drive=esp,bootindex=0,addr=0x10",
        "-set", "device.disk.bootindex=1",  # The firmware shows GRUB only the disks of the boot order.
    ]  # fmt: skip
