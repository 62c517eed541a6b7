# SPDX-License-Identifier: GPL-3.0-or-later
"""What the lab takes from Debian's archive: a root file system, two kernels, and packages for the pool."""

from __future__ import annotations

import os
import re
from pathlib import Path

from .common import HERE, LabError, cache, digest, run, say

# The kernels come from this one under every release: the adapter's driver is written for 6.1.
SUITE = "bookworm"
SUITES = {12: SUITE, 13: "trixie"}
PACKAGES = [
    "systemd-sysv", "udev", "dbus", "libpam-systemd", "kmod", "procps", "iproute2", "iputils-ping", "openssh-server",
    "python3", "sudo", "netplan.io", "initramfs-tools", "zstd", "e2fsprogs", "grub2-common", "grub-pc-bin",
]  # fmt: skip
# Under emulation every file that dpkg writes and every module in the initramfs costs time.
DPKG = (
    "force-unsafe-io\npath-exclude=/usr/share/doc/*\npath-exclude=/usr/share/man/*\npath-exclude=/usr/share/locale/*\n"
)
INITRAMFS = "MODULES=list\nBUSYBOX=n\nCOMPRESS=zstd\nCOMPRESSLEVEL=1\nRESUME=none\nFSTYPE=ext4\n"
BOOT_MODULES = "virtio_pci\nvirtio_blk\ncrc32c_generic\next4\n"


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def mirrors(suite: str) -> list[str]:
    """The lines of sources.list for the suite, from the mirror that this machine's own apt has."""
    targets = run("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE) $(COMPONENT)")
    wanted = re.compile(rf"\S+/debian\S* {SUITE}(-updates|-security)? main")
    found = sorted({line for line in targets.splitlines() if wanted.fullmatch(line)}, key=len)
    return [
        f"deb {line.replace(f' {SUITE}', f' {suite}')}"
        for line in found or [f"http://deb.debian.org/debian {SUITE} main"]
    ]


def wanted_packages(suite: str) -> set[str]:
    files = (HERE / "packages").glob("*.txt" if suite == SUITE else f"{suite}/*.txt")
    lines = [line for file in files for line in file.read_text().splitlines()]
    return {word for line in lines for word in line.partition("#")[0].split()}


class Debian:
    """One cache entry. Call its methods under `building()`."""

    def __init__(self, release: int = 12) -> None:
        self.release, self.suite = release, SUITES[release]
        self.directory = cache() / f"debian-{digest(self.suite, *PACKAGES, DPKG, INITRAMFS, BOOT_MODULES)}"
        self.root = self.directory / "root"
        self.debs = self.directory / "debs"

    @property
    def kernels(self) -> list[str]:
        """The release that the VMs boot, then a newer one that the pool holds."""
        return (self.directory / "kernels").read_text().split()

    def _apt(self, program: str, *arguments: str) -> str:
        options = {
            "Dir::Etc::SourceList": self.directory / "sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State::Lists": self.directory / "lists",
            "Dir::State::Status": self.root / "var/lib/dpkg/status" if self.root.exists() else os.devnull,
            "Dir::State::Extended_States": self.directory / "extended_states",
            "Dir::Cache": self.directory,
            "Dir::Cache::Archives": self.debs,
            "APT::Sandbox::User": "root",
            "Acquire::Retries": 3,
        }
        # A container image's hook would empty this machine's own package cache after each update.
        write(
            self.directory / "apt.conf", "#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n"
        )
        settings = [f"-o{name}={value}" for name, value in options.items()]
        return run(program, "-c", self.directory / "apt.conf", *settings, *arguments)

    def _update(self) -> None:
        for directory in (self.directory / "lists", self.debs):
            (directory / "partial").mkdir(parents=True, exist_ok=True)
        write(self.directory / "sources.list", "\n".join(mirrors(self.suite)) + "\n")
        self._apt("apt-get", "update")

    def _choose_kernels(self) -> None:
        names = set(self._apt("apt-cache", "pkgnames", "linux-").split())
        matches = [re.fullmatch(r"linux-image-(6\.1\.0-(\d+)-amd64)", name) for name in names]
        releases = sorted((int(found[2]), found[1]) for found in matches if found)
        usable = [release for _number, release in releases if f"linux-headers-{release}" in names]
        if len(usable) < 2:
            raise LabError(f"The lab needs two {SUITE} kernels with headers, but the mirror has {usable}.")
        write(self.directory / "kernels", "\n".join(usable[-2:]) + "\n")

    def build_root(self) -> None:
        if self.root.exists():
            return
        if os.geteuid():
            raise LabError("Building the lab's image needs root. Run the command with sudo.")
        say(f"building a Debian {self.release} root (once; about a minute)")
        self._update()
        if self.suite == SUITE:
            self._choose_kernels()
        early, partial = self.directory / "early", self.directory / "root.partial"
        write(early / "etc/dpkg/dpkg.cfg.d/lab", DPKG)
        write(early / "etc/initramfs-tools/conf.d/lab", INITRAMFS)
        write(early / "usr/share/initramfs-tools/modules.d/lab", BOOT_MODULES)
        # A killed build can leave /proc and /dev mounted in there: never follow it into those.
        run("rm", "-rf", "--one-file-system", partial)
        run(
            "mmdebstrap", "--variant=apt", f"--include={','.join(PACKAGES)}",
            '--aptopt=Acquire::Retries "3"', f"--setup-hook=sync-in {early} /", self.suite, partial,
            *mirrors(self.suite),
        )  # fmt: skip
        partial.rename(self.root)

    def download(self) -> None:
        """Fetch the wanted packages, both kernels, and whatever they need that the root lacks."""
        listing = self.directory / "downloaded.txt"
        held = set(listing.read_text().split()) if listing.exists() else set()
        releases = self.kernels if self.suite == SUITE else []
        kernels = {f"linux-{part}-{release}" for release in releases for part in ("image", "headers")}
        missing = (wanted_packages(self.suite) | kernels) - held
        if not missing:
            return
        say(f"downloading {len(missing)} packages for the pool")
        self._update()
        self._apt("apt-get", "install", "--yes", "--download-only", "--no-install-recommends", *sorted(missing))
        write(listing, "\n".join(sorted(held | missing)) + "\n")

    def deb(self, name: str) -> Path:
        return max(self.debs.glob(f"{name}_*.deb"))

    def headers(self, release: str) -> Path:
        """A kernel's build directory, unpacked from the pool so that this machine installs nothing."""
        directory = self.directory / f"headers-{release}"
        build = directory / "usr/src" / f"linux-headers-{release}"
        if not (directory / "done").exists():
            common = release.removesuffix("amd64") + "common"
            for name in (f"linux-headers-{release}", f"linux-headers-{common}", "linux-kbuild-6.1"):
                run("dpkg-deb", "--extract", self.deb(name), directory)
            makefile = build / "Makefile"
            makefile.write_text(makefile.read_text().replace("/usr/src/", f"{directory}/usr/src/"))
            (directory / "done").touch()
        return build
