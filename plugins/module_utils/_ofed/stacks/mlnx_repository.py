# SPDX-License-Identifier: GPL-3.0-or-later
"""MLNX_OFED from a repository, by its meta package."""

import os
import re
from typing import List, Optional, Sequence

from ..._stack import catalog
from ..._system.errors import Failure
from .. import dkms, kabi, releases, secure_boot
from ..repository import Package, Repository, closure
from .base import Prepared, Stack, prepared

ANY = ("all", "noarch")
FIRMWARE = "mlnx-fw-updater"
STORAGE = {"nfs": "mlnx-nfsrdma", "nvme": "mlnx-nvme", "srp": "srp", "iser": "iser"}


class MlnxRepository(Stack):
    meta_prefix = "mlnx-ofed-"

    def open(self, base: str, keys: Optional[List[str]]) -> Repository:
        machine = self.job.system["architecture"]
        names = [debian for debian, usual in releases.ARCHITECTURES.items() if usual == machine]
        return Repository(base, self.job.manager.form, [machine, *names, *ANY], keys)

    def prepare(self) -> Prepared:
        return self.prepare_from(self.open(self.job.options["repository"] or "", self.job.keys([])))

    def prepare_from(self, repository: Repository) -> Prepared:
        job = self.job
        machines = sorted({releases.ARCHITECTURES.get(name, name) for name in repository.architectures} - {*ANY, "src"})
        if machines and job.system["architecture"] not in machines:
            job.require_fit(None, None, machines[0])
        name = self.meta_prefix + str(job.options["profile"])
        meta = repository.named(name, job.options["version"])
        if meta is None:
            there = sorted({package.version for package in repository.packages if package.name == name})
            raise Failure(
                f"Wrong version: {repository.shown} has no {name} {job.options['version'] or ''}; it has "
                f"{', '.join(there) or 'none'}. Check ofed_version and ofed_profile."
            )
        label = re.search(r"(rhel|sles)\d+(\.\d+|u\d+|sp\d+)?", meta.version)
        job.require_fit(self.release(meta), label.group().replace("u", ".") if label else None, None)
        chosen = self.choose([meta, *self.companions(repository)], [repository])
        files = self.fetch(repository, chosen)
        plan = prepared(self.release(meta), "prebuilt", [package.name for package in chosen], {"files": files})
        plan["dkms"] = dkms.in_packages(job, files)
        kernel_files = [path for path in files if catalog.KERNEL_PACKAGE.match(job.manager.name_of(path))]
        if any("-dkms" in os.path.basename(path) for path in kernel_files):
            plan.update({"method": "dkms", "tools": ["gcc", "make"]})
        elif not any("/modules/" + job.kernel + "/" in p for path in kernel_files for p in job.manager.contents(path)):
            lacking = kabi.lacking(job, files)
            if lacking != []:
                self.lacks_kernel(plan, repository, lacking)
        if plan["method"] == "prebuilt":
            secure_boot.check_prebuilt(job, kernel_files)
        return plan

    def companions(self, repository: Repository) -> List[Package]:
        """What the profile's meta package does not bring by itself."""
        return []

    def displaced(self, plan: Prepared) -> List[str]:
        found = self.job.manager.displaced_by(plan["files"]) - set(plan["names"])
        found -= set(catalog.matching(found, catalog.SHARED, catalog.VENDOR, catalog.LEGACY))
        kept = catalog.matching(found, *self.job.options["keep"])
        if kept:
            raise Failure(
                f"ofed_keep_packages has {', '.join(kept)}, which the new stack's packages conflict with. Move that to "
                "ofed_remove_bystanders, or choose another ofed_profile."
            )
        return sorted(found)

    def release(self, meta: Package) -> str:
        return re.sub(r"\.(rhel|sles|el).*", "", meta.version)

    def lacks_kernel(self, plan: Prepared, repository: Repository, lacking: Optional[List[str]]) -> None:
        """`lacking` is as from `kabi.lacking`. Kmods that cannot be judged here are left to the proof."""
        if lacking or not kabi.kmods(self.job, plan["files"]):
            why = f" Its kmods need another kernel's {', '.join(lacking[:3])}." if lacking else ""
            raise Failure(
                f"No modules can be built for kernel {self.job.kernel}: {repository.shown} has none for it, and no "
                f"sources.{why} Give the ISO or tarball in ofed_source."
            )

    def choose(self, wanted: List[Package], repositories: Sequence[Repository]) -> List[Package]:
        options = self.job.options

        def first(*names: str) -> List[Package]:
            return [p for r in repositories for p in map(r.named, names) if p][:1]

        wanted = wanted + [package for name in self.tools for package in first(name)]
        for feature in options["storage"]:
            name = STORAGE[feature]
            found = first(name + "-dkms", "kmod-" + name, name + "-kmp-default", name + "-modules", name)
            if not found:
                raise Failure(f"ofed_storage has {feature}, but the repository has no package {name}.")
            wanted += found
        wanted += first(FIRMWARE) if options["update_firmware"] else []
        chosen = closure(wanted, [repository.packages for repository in repositories])
        if not options["update_firmware"] and any(package.name == FIRMWARE for package in chosen):
            raise Failure(
                f"This profile would flash firmware: it needs {FIRMWARE}. Choose another ofed_profile, or set "
                "ofed_update_firmware."
            )
        return chosen

    def fetch(self, repository: Repository, chosen: Sequence[Package]) -> List[str]:
        return repository.fetch(chosen, os.path.join(self.job.work, "packages"))

    def fetch_needs(self, plan: Prepared, leaving: Sequence[str]) -> None:
        self.job.manager.fetch_needs(plan["files"], leaving)

    def install(self, plan: Prepared) -> None:
        self.job.manager.install_files(plan["files"], self.job.installing())

    def keep(self, plan: Prepared) -> None:
        if plan["method"] == "dkms":
            dkms.keep(self.job, plan["dkms"], plan["kernels"])
