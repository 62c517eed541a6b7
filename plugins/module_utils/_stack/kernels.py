# SPDX-License-Identifier: GPL-3.0-or-later
"""Make a kernel's index and initramfs follow the stack on disk, and prove that it will load that stack."""

import os
from typing import Iterable, List, Sequence

from .._kmod import proof, symbols
from .._kmod.tree import Tree
from .._system.commands import which
from .._system.errors import Failure
from .._system.host import Host
from .._system.release import systemd_runs
from .._system.shell import Shell

IMAGES = ("/boot/initrd.img-{0}", "/boot/initramfs-{0}.img", "/boot/initrd-{0}")


def installed(host: Host, kernels: Iterable[str]) -> List[str]:
    """Those that have modules here. The running kernel of a chroot or container has none."""
    return [kernel for kernel in sorted(set(kernels)) if host.isdir("/lib/modules/" + kernel + "/kernel")]


def with_vendor_modules(host: Host) -> List[str]:
    kernels = installed(host, host.listdir("/lib/modules"))
    return [kernel for kernel in kernels if Tree(host, kernel).origin("ib_core") not in (None, "inbox")]


def initramfs_size(kernels: Iterable[str]) -> int:
    """The new image is written beside the old one."""
    images = [image.format(kernel) for kernel in kernels for image in IMAGES]
    return max([os.path.getsize(image) for image in images if os.path.exists(image)] or [0])


def index(shell: Shell, kernels: Iterable[str]) -> None:
    for kernel in installed(Host(), kernels) if which("depmod") else []:
        shell.check(["depmod", "-a", kernel])


def refresh_initramfs(shell: Shell, kernels: Iterable[str]) -> None:
    """Else the old stack's modules in it load first, and the new ones fail with "Unknown symbol"."""
    host = Host()
    for kernel in installed(host, kernels):
        if which("update-initramfs"):
            if host.exists(IMAGES[0].format(kernel)):
                shell.check(["update-initramfs", "-u", "-k", kernel])
        elif which("dracut") and host.glob("/boot/*-" + kernel + "*"):
            # In a chroot, the hardware in sight is not the hardware that will boot the image.
            generic = [] if systemd_runs(host) else ["--no-hostonly"]
            shell.check(["dracut", "--force", *generic, "--kver", kernel])


def prove(host: Host, kernel: str, stack: str, modules: Sequence[str], opening: str) -> None:
    problems = proof.problems(host, kernel, stack, modules)
    if problems:
        raise Failure(f"{opening}: {'; '.join(problems)}.")


def broken_consumers(host: Host, kernel: str, stack: str, installed_yet: bool = True) -> List[str]:
    """Other products' modules that will not load on the stack: by symbol versions once its core is on disk."""
    tree = Tree(host, kernel)
    found = symbols.consumers(tree, symbols.core_of_tree(tree) if installed_yet else None, stack)
    sentences = []
    for consumer in found:
        if consumer["problems"]:
            sentences.append(
                f"{consumer['name']} will break: it {' and '.join(consumer['problems'])}. {consumer['rebuild']}"
            )
        elif consumer["problems"] is None:
            sentences.append(
                f"{consumer['name']} may break, as it is built against the present RDMA core. {consumer['rebuild']}"
            )
    return sentences
