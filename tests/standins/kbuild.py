# SPDX-License-Identifier: GPL-3.0-or-later
"""Build a stand-in stack's modules on a host.

With real kernel headers the result loads: mlx_compat is compiled, and the kernel's own RDMA modules are relinked to
depend on it, as the vendor's do. With the containers' stand-in headers it is the codeless modules of drivers.py.
"""

import lzma
import os
import re
import struct
import tempfile
from pathlib import Path

from . import drivers, runtime
from .packages import call, write_tree

SHIM = """#include <linux/module.h>
int backport_dependency_symbol(void) { return 0; }
EXPORT_SYMBOL(backport_dependency_symbol);
MODULE_LICENSE("GPL");
MODULE_VERSION("%s");
"""
# What follows the core's build: its symbol versions go to a tree of that kernel's, which `default` then leads to.
PUBLISH = """#!/bin/sh
tree=/usr/src/{home}/x86_64/$1 named=/usr/src/ofa_kernel/x86_64/$1
rm -rf $tree && mkdir -p $tree ${{named%/*}} /var/lib/dpkg/alternatives && cp Module.symvers $tree || exit
[ $tree = $named ] || ln -sfn $tree $named
update-alternatives --install /usr/src/ofa_kernel/default ofa_kernel_headers $named 17
"""


def has_mlx4(version):
    return tuple(map(int, re.findall(r"\d+", version)[:2])) < (5, 1)


def codeless(kernel, version):
    return drivers.stack(kernel, f"mellanox-{version}", "mlx_compat", has_mlx4(version), version=version)


def _relinked(original, scratch, version):
    data = original.read_bytes()
    (scratch / "in.ko").write_bytes(lzma.decompress(data) if original.suffix == ".xz" else data)
    dumps = ["--dump-section", ".modinfo=info", "--dump-section", "__versions=versions"]
    call("objcopy", *dumps, "in.ko", "copy.ko", cwd=scratch)
    fields = [field for field in (scratch / "info").read_bytes().split(b"\0") if field]
    fields = [field for field in fields if not field.startswith((b"intree=", b"version="))]
    fields = [re.sub(b"^depends=", b"depends=mlx_compat,", field).rstrip(b",") for field in fields]
    (scratch / "info").write_bytes(b"\0".join([*fields, b"version=" + version.encode(), b""]))
    # The kernel refuses an import that has no version.
    crc, symbol = (scratch / "Module.symvers").read_bytes().split()[:2]
    with open(scratch / "versions", "ab") as versions:
        versions.write(struct.pack("<Q56s", int(crc, 16), symbol))
    updates = ["--update-section", ".modinfo=info", "--update-section", "__versions=versions"]
    call("objcopy", *updates, "--remove-section", ".BTF", "copy.ko", cwd=scratch)
    call("ld", "-r", "--unique", "-u", "backport_dependency_symbol", "-o", "out.ko", "copy.ko", cwd=scratch)
    return (scratch / "out.ko").read_bytes()


def _signed(data, scratch, sources):
    (scratch / "signed.ko").write_bytes(data)
    keys = os.environ["MODULE_SIGN_PRIV_KEY"], os.environ["MODULE_SIGN_PUB_KEY"]
    call(f"{sources}/scripts/sign-file", "sha256", *keys, scratch / "signed.ko")
    return (scratch / "signed.ko").read_bytes()


def modules(kernel, sources, version, root="/"):
    """{relative path: bytes}. The kernel's own modules are under `root`."""
    found = codeless(kernel, version)
    if not Path(sources, "scripts/mod/modpost").exists():
        return found
    with tempfile.TemporaryDirectory() as directory:
        write_tree(directory, {"Kbuild": "obj-m := mlx_compat.o\n", "mlx_compat.c": SHIM % version})
        print(call("make", "-C", sources, f"M={directory}", "modules"))
        found["compat/mlx_compat.ko"] = Path(directory, "mlx_compat.ko").read_bytes()
        for path in found:
            for original in Path(root, f"lib/modules/{kernel}/kernel").glob(f"{path}*"):
                if "mlx4" not in path or has_mlx4(version):
                    found[path] = _relinked(original, Path(directory), version)
        if os.environ.get("WITH_MOD_SIGN") == "1":
            found = {path: _signed(data, Path(directory), sources) for path, data in found.items()}
    return found


def dkms_make(version, only, argv):
    """The `make` of a DKMS source: of the whole stack, or of the one storage module."""
    kernel, sources = argv
    runtime.begin("dkms-build", version, [only or "mlnx-ofed-kernel", kernel])
    runtime.hook("dkms-build", version)
    abi = f"mellanox-{version}"
    if only:
        write_tree(".", {f"{only}.ko": drivers.consumer(only, kernel, abi, ["mlx_compat"])})
    else:
        write_tree(".", {**modules(kernel, sources, version), "Module.symvers": drivers.symvers(abi)})


def dkms_source(name, dkms_version, version, only=None, directory=None):
    """The files of `directory`, by default /usr/src/<name>-<dkms_version>."""
    directory = directory or f"/usr/src/{name}-{dkms_version}"
    home = "ofa_kernel-dkms" if tuple(map(int, re.findall(r"\d+", version)[:2])) >= (25, 10) else "ofa_kernel"
    lines = [f'PACKAGE_NAME="{name}"', f'PACKAGE_VERSION="{dkms_version}"', 'AUTOINSTALL="yes"', 'CLEAN="true"']
    lines.append('MAKE[0]="./configure $kernelver $kernel_source_dir"')
    lines += [] if only else ['POST_BUILD="publish $kernelver"']
    for number, path in enumerate(map(Path, [f"{only}.ko"] if only else codeless("0.0", version))):
        lines += [f"BUILT_MODULE_NAME[{number}]={path.stem}", f"BUILT_MODULE_LOCATION[{number}]={path.parent}"]
        lines += [f"DEST_MODULE_LOCATION[{number}]=/kernel/drivers/infiniband", f"STRIP[{number}]=no"]
    return {
        f"{directory}/publish": PUBLISH.format(home=home),
        f"{directory}/dkms.conf": "\n".join(lines) + "\n",
        f"{directory}/configure": runtime.executable("kbuild", "dkms_make", version, only),
        f"/usr/share/dkms/modules_to_force_install/{name}.force": f"{name}\n",
    }
