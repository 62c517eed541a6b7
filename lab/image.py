# SPDX-License-Identifier: GPL-3.0-or-later
"""The disks that a VM boots from: a bare Debian, and a read-only pool of packages."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from pathlib import Path

from . import kernel
from .common import HERE, building, cache, digest, run, say
from .debian import SUITE, Debian, write

GUEST = HERE / "guest"
DISK_SIZE = "8G"  # Sparse, and fixed: a snapshot remembers the size of its disks.
UNUSED_FOR = 14 * 24 * 3600
MASKED = ["apt-daily.timer", "apt-daily-upgrade.timer", "dpkg-db-backup.timer", "e2scrub_all.timer",
          "e2scrub_reap.service", "fstrim.timer", "getty@tty1.service", "getty-static.service",
          "user@.service", "systemd-binfmt.service", "proc-sys-fs-binfmt_misc.automount"]  # fmt: skip


def _make_disk(tree: Path, disk: Path, *options: str) -> None:
    partial = disk.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    run("mke2fs", "-q", "-t", "ext4", "-E", "lazy_itable_init=0", *options, "-d", tree, partial, DISK_SIZE)
    partial.replace(disk)


class Image:
    """One cache entry. It is built again when the driver or the guest's files change, but not for a new package."""

    def __init__(self, release: int = 12) -> None:
        self.debian = Debian(release)
        self.kernel_source: Image = self if self.debian.suite == SUITE else Image()
        inputs = (self.debian.directory.name, kernel.DRIVER, kernel.KEPT, GUEST, MASKED, DISK_SIZE)
        self.directory = cache() / f"image-{digest(*inputs)}"
        self.disk = self.directory / "root.img"
        self.pool = self.directory / "pool.img"
        self.loader = self.directory / "grub.img"
        self.linux = self.directory / "vmlinuz"
        self.key = self.directory / "key"

    def build(self) -> Image:
        if self.kernel_source is not self:
            self.kernel_source.build()
        with building():
            self.debian.build_root()
            self.debian.download()
            self.directory.mkdir(exist_ok=True)
            for release in self.kernel_source.debian.kernels:
                if not self._kernel_package(release).exists():
                    kernel.build_package(self.debian, release, self._kernel_package(release))
            if not self.disk.exists():
                self._build_disk()
            self._build_pool()
            self._prune()
        return self

    def _kernel_package(self, release: str) -> Path:
        return self.kernel_source.directory / self.kernel_source.debian.deb(f"linux-image-{release}").name

    def _build_disk(self) -> None:
        say("building the VMs' disk")
        release = self.kernel_source.debian.kernels[0]
        with tempfile.TemporaryDirectory(dir=self.directory) as scratch:
            root = Path(scratch, "root")
            run("cp", "--archive", self.debian.root, root)
            shutil.copy(self._kernel_package(release), root / "kernel.deb")
            run("chroot", root, "dpkg", "--install", "/kernel.deb")
            (root / "kernel.deb").unlink()
            shutil.copy(root / f"boot/vmlinuz-{release}", self.linux)
            run("cp", "--recursive", "--remove-destination", f"{GUEST}/.", root)
            (root / "usr/lib/modules-load.d").mkdir(exist_ok=True)
            run("chroot", root, "sh", "/usr/local/lib/lab/prepare", *MASKED)
            shutil.move(root / "grub.img", self.loader)
            self.key.unlink(missing_ok=True)
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", self.key)
            write(root / "etc/ssh/lab_keys", self.key.with_suffix(".pub").read_text())
            (root / "etc/ssh/lab_keys").chmod(0o644)
            _make_disk(root, self.disk, "-N", "200000")

    def _build_pool(self) -> None:
        debs = {deb.name: deb for directory in (self.debian.debs, self.directory) for deb in directory.glob("*.deb")}
        listing, wanted = self.directory / "pool.txt", "\n".join(sorted(debs))
        if listing.exists() and listing.read_text() == wanted:
            return
        say(f"building a pool of {len(debs)} packages")
        with tempfile.TemporaryDirectory(dir=self.directory) as scratch:
            tree = Path(scratch, "pool")
            tree.mkdir()
            for name, deb in debs.items():
                os.link(deb, tree / name.replace("%3a", "~"))  # apt would read an epoch's escape as part of a URL.
            write(tree / "Packages", run("dpkg-scanpackages", "--multiversion", "--hash", "sha256", ".", cwd=tree))
            _make_disk(tree, self.pool, "-O", "^has_journal", "-N", "8192")
        listing.write_text(wanted)

    def _prune(self) -> None:
        self.directory.touch()
        for directory in cache().glob("image-*"):
            if directory.stat().st_mtime < time.time() - UNUSED_FOR:
                shutil.rmtree(directory)
