# SPDX-License-Identifier: GPL-3.0-or-later
"""Lustre's and the GPU driver's modules load only on the RDMA core that they were built against."""

from typing import Iterator

from ..finding import Found, Kind
from ..node import Node

OTHER_CORE = Kind(
    "module-for-another-core",
    "stack",
    "warning",
    when="The symbol versions of `ko2iblnd`, `nvidia_peermem` or the like differ from those of the core on disk.",
    cause="It was built against another RDMA stack, and fails to load with `disagrees about version of symbol`.",
    fix="Rebuild it against the installed stack.",
)
UNREAD = Kind(
    "module-not-checked",
    "stack",
    "info",
    when="Such a module is not loaded, and its file or the core's cannot be read.",
    cause="The file is damaged, or is compressed in a format that the host has no library for.",
    fix="Try `modprobe` on it, and read `dmesg`.",
)


def check(node: Node) -> Iterator[Found]:
    stack = node.facts.get("stack")
    for module in (stack["consumers"] if stack else None) or []:
        if module["problems"]:
            evidence = f"{module['path']} {' and '.join(module['problems'])}"
            if module["loaded"]:
                evidence += "; it is loaded now, and will not load again"
            yield OTHER_CORE.found(module["name"], evidence, fix=module["rebuild"])
        elif module["problems"] is None and not module["loaded"]:
            yield UNREAD.found(module["name"], f"{module['path']} could not be compared with the RDMA core")
