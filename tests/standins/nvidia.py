# SPDX-License-Identifier: GPL-3.0-or-later
"""Stand-ins for NVIDIA's GPU driver, from none of its code. They drive no GPU.

Like the real one, `dkms_source` gives an nvidia-peermem for the core in /usr/src/ofa_kernel/default, and without
that one that imports nothing. `loadable` is for a real kernel, which it also gives the peer-memory interface.
"""

from pathlib import Path

from . import drivers
from .elf import module
from .packages import call, write_tree

VERSION = "550.54.15"
PEER = "ib_register_peer_memory_client"
SOURCE = f"/usr/src/nvidia-{VERSION}"
FAIL = "/etc/standin/nvidia-does-not-compile"
DKMS_CONF = f"""PACKAGE_NAME="nvidia"
PACKAGE_VERSION="{VERSION}"
MAKE[0]="sh build"
CLEAN="true"
BUILT_MODULE_NAME=(nvidia nvidia-peermem)
DEST_MODULE_LOCATION=(/kernel/drivers/video /kernel/drivers/video)
STRIP=(no no)
"""
BUILD = f"""[ ! -e {FAIL} ] || exit 1
crc=$(grep -sw {PEER} /usr/src/ofa_kernel/default/Module.symvers | cut -f1)
cp driver nvidia.ko && cp "peermem$crc" nvidia-peermem.ko
"""
_C = '#include <linux/module.h>\nMODULE_LICENSE("%s");\nMODULE_VERSION("' + VERSION + '");\n'
LOADABLE = {
    "Kbuild": "obj-m := compat.o nvidia.o nvidia-peermem.o\n",
    "compat.c": _C % "GPL" + f"int {PEER}(void) {{ return 0; }}\nEXPORT_SYMBOL({PEER});\n",
    "nvidia.c": _C % "NVIDIA" + "int nvidia_p2p(void) { return 0; }\nEXPORT_SYMBOL(nvidia_p2p);\n",
    "nvidia-peermem.c": _C % "NVIDIA"
    + f"int {PEER}(void), nvidia_p2p(void);\n"
    + f"static int start(void) {{ return {PEER}() + nvidia_p2p(); }}\nmodule_init(start);\n",
}


def dkms_source(kernel, abi):
    """{name: text or bytes} of SOURCE, for the open driver. It can be built for the stack with this ABI."""
    base, crc = {"module_layout": drivers.layout(kernel)}, drivers.crcs(abi, "ib_uverbs")[PEER]
    return {
        "dkms.conf": DKMS_CONF,
        "build": BUILD,
        "driver": module("nvidia", kernel, {}, base, version=VERSION, license="Dual MIT/GPL"),
        "peermem": module("nvidia_peermem", kernel, {}, base, version=VERSION),
        f"peermem{crc:#010x}": module("nvidia_peermem", kernel, {}, base | {PEER: crc}, version=VERSION),
    }


def loadable(headers, directory):
    """The paths of the closed driver's modules, compiled against a kernel's headers."""
    write_tree(directory, LOADABLE)
    call("make", "-C", headers, f"M={directory}", "modules")
    return sorted(Path(directory).glob("*.ko"))
