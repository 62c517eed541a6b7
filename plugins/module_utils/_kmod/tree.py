# SPDX-License-Identifier: GPL-3.0-or-later
"""The modules of one kernel on disk: which file modprobe would load for a name, and who built it."""

import os
import re
from typing import Dict, Iterator, List, Optional

from .._facts.types import Kernel
from .._system.host import Host
from . import elf, names

SUFFIXES = (".ko", ".ko.xz", ".ko.zst", ".ko.gz")
# The order in which the distributions' depmod prefers directories; anything else ranks with kernel/.
PREFERRED = ("updates", "extra", "weak-updates")


def module_name(path: str) -> str:
    return path.rpartition("/")[2].partition(".ko")[0].replace("-", "_")


class Tree:
    def __init__(self, host: Host, release: str) -> None:
        self.host, self.release = host, release
        self.directory = "/lib/modules/" + release
        if not host.isdir(self.directory) and host.isdir("/usr" + self.directory):
            self.directory = "/usr" + self.directory
        self._paths: Dict[str, str] = {}
        self._needs: Dict[str, str] = {}
        self._read: Dict[str, Optional[elf.Module]] = {}
        index = host.read(self.directory + "/modules.dep")
        self.indexed = index is not None
        for line in self._walk() if index is None else index.splitlines():
            path, _colon, needs = line.partition(":")
            name = module_name(path)
            self._paths[name], self._needs[name] = path, needs
        # A sosreport has the index and none of the files.
        self._has_files = host.live or any(host.isdir(self.directory + "/" + top) for top in (*PREFERRED, "kernel"))
        listing = host.read(self.directory + "/modules.builtin") or ""
        self.builtin = {module_name(path) for path in re.findall(r"/(?:infiniband|mellanox)/\S+", listing)}

    def _walk(self) -> List[str]:
        """What depmod would index, the preferred copy last."""
        found = list(self._files(""))
        rank = {top: index - len(PREFERRED) for index, top in enumerate(PREFERRED)}
        return sorted(found, key=lambda path: rank.get(path.partition("/")[0], 0), reverse=True)

    def _files(self, below: str) -> Iterator[str]:
        for name in self.host.listdir(self.directory + "/" + below):
            path = self.directory + "/" + below + name
            if name.endswith(SUFFIXES):
                yield below + name
            elif self.host.isdir(path) and self.host.readlink(path) is None:
                yield from self._files(below + name + "/")

    @property
    def present(self) -> bool:
        return self.indexed or bool(self._paths)

    def path(self, name: str) -> Optional[str]:
        """None also when the index names a file that is gone."""
        if name not in self._paths:
            return None
        path = os.path.join(self.directory, self._paths[name])
        return path if not self._has_files or self.host.exists(path) else None

    def module(self, name: str) -> Optional[elf.Module]:
        if name not in self._read:
            path = self.path(name)
            self._read[name] = elf.read(self.host.path(path)) if path and self._has_files else None
        return self._read[name]

    def needs(self, name: str) -> List[str]:
        """Every module that modprobe would load first."""
        if not self.indexed:
            module = self.module(name)
            return module.depends if module else []
        return [module_name(path) for path in self._needs.get(name, "").split()]

    def out_of_tree(self, name: str) -> bool:
        # SUSE and Ubuntu keep modules of their own outside kernel/, but none that bears on RDMA.
        return name in self._paths and not self._paths[name].replace(self.directory + "/", "").startswith("kernel/")

    def added(self) -> List[str]:
        """The modules that did not come with the kernel."""
        return sorted(
            name for name, path in self._paths.items() if not path.startswith("kernel/") and self.out_of_tree(name)
        )

    def origin(self, name: str) -> Optional[str]:
        if self.path(name) is None:
            return names.INBOX if name in self.builtin else None
        if not self.out_of_tree(name):
            return names.INBOX
        return names.MELLANOX if self.path("mlx_compat") or "mlnx" in self._paths[name] else names.OFED

    def dummy(self, name: str) -> bool:
        # A real driver links against the core. Leaving those shut saves unpacking the largest files.
        if not self.out_of_tree(name) or name in names.BUS_DRIVERS + names.CORE:
            return False
        module = None if "ib_core" in self.needs(name) else self.module(name)
        return bool(module and module.dummy)

    def describe(self) -> Kernel:
        origins = {name: self.origin(name) for name in names.WATCHED}
        core = self.module("ib_core") if self.out_of_tree("ib_core") else None
        return {
            "release": self.release,
            "present": self.present,
            "origin": origins["ib_core"],
            "modules": {
                name: {"path": self.path(name), "origin": origin, "dummy": self.dummy(name)}
                for name, origin in origins.items()
                if origin
            },
            "signed": core.signed if core else None,
            "signer": core.signer if core else None,
            "vermagic": core.vermagic if core else None,
        }


def describe(host: Host, release: str) -> Kernel:
    return Tree(host, release).describe()
