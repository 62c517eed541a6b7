# SPDX-License-Identifier: GPL-3.0-or-later
"""DOCA-OFED from a repository, or from the repository inside its offline package."""

import os
import re
import shutil
from typing import List, Optional

from ..._pkg import archive
from ..._pkg.manager import ENVIRONMENT
from ..._stack import catalog
from ..._system.errors import Failure
from .. import mounts, releases
from ..repository import Package, Repository, closure
from .base import BUILD_TOOLS, Prepared
from .mlnx_repository import MlnxRepository

KERNEL_SUPPORT = "/opt/mellanox/doca/tools/doca-kernel-support"
SIGNATURES = ("Release.gpg", "repomd.xml.asc")
KEY_FILES = ("*GPG-KEY*", "*.gpg", "*.pub", "*.asc", "*.key")


class Doca(MlnxRepository):
    meta_prefix = "doca-"

    def prepare(self) -> Prepared:
        job = self.job
        base, on_media = job.options["repository"] or "", []
        if job.options["source"]:
            top = job.unpack_source()
            base = self._inside(top, "ofed_source")
            files = [os.path.join(directory, name) for directory, _below, names in os.walk(top) for name in names]
            on_media = [path for path in catalog.matching(files, *KEY_FILES) if not path.endswith(SIGNATURES)]
            label = re.search(r"(rhel|ubuntu|debian|sles)\d+(sp\d)?", os.path.relpath(base, top))
            job.require_fit(None, label.group() if label else None, None)
        keys = job.keys(on_media)
        return {
            **self.prepare_from(self.open(base, keys)),
            "base": None if job.options["repository"] else base,
            "keys": keys,
        }

    def _inside(self, top: str, what: str) -> str:
        found = archive.find(top, "Packages", "Packages.gz", "repodata")
        if not found:
            raise Failure(f"{what} is not a DOCA repository package: it holds no repository.")
        return os.path.dirname(found[0])

    def release(self, meta: Package) -> str:
        """The build number after the dash differs between the offline package and the profiles in it."""
        return meta.version.partition("-")[0]

    def companions(self, repository: Repository) -> List[Package]:
        """UFM's profile holds no driver."""
        driver = repository.named("doca-kernel", self.job.options["version"])
        return [driver] if driver and self.job.options["profile"] == "ufm" else []

    def lacks_kernel(self, plan: Prepared, repository: Repository, lacking: Optional[List[str]]) -> None:
        extra = repository.named("doca-extra")
        if extra is None or releases.numbers(plan["version"] or "") >= (3, 2):
            super().lacks_kernel(plan, repository, lacking)
            return
        helpers = closure([extra], [repository.packages])
        plan.update({"method": "rebuild", "tools": BUILD_TOOLS[self.job.manager.form]})
        plan["helpers"] = self.fetch(repository, helpers)

    def build(self, plan: Prepared) -> None:
        """The build itself must wait for the removal."""
        if plan["method"] == "rebuild":
            mounts.require_exec(["/tmp", "/var/tmp"], "doca-kernel-support")

    def install(self, plan: Prepared) -> None:
        job = self.job
        if plan["method"] == "rebuild":
            if not job.passed_on:
                self._build(plan)
            self._choose_rebuilt(plan)
        super().install(plan)

    def _build(self, plan: Prepared) -> None:
        """The vendor's tool works on an installed repository package, so it cannot run beside the old stack."""
        job = self.job
        before = set(job.manager.installed())
        files = list(plan["helpers"])
        if job.options["source"]:
            files.append(shutil.copy(job.options["source"], os.path.join(job.work, "doca-host." + job.manager.form)))
        job.manager.install_files(files)
        done = job.shell.run([KERNEL_SUPPORT, "-k", job.kernel], dict(ENVIRONMENT, **job.signing()))
        built = re.search(r"Built single package: (\S+)", done.out)
        if done.rc != 0 or not built:
            causes = {0: "but it named no package", 1: "the modules do not build for kernel " + job.kernel}
            raise job.shell.failure(KERNEL_SUPPORT, done, causes)
        shutil.move(built.group(1), os.path.join(job.build, "kernel-repository"))
        borrowed = catalog.matching(set(job.manager.installed()) - before, catalog.VENDOR, catalog.SHARED)
        job.manager.remove(borrowed, purge=borrowed)

    def _choose_rebuilt(self, plan: Prepared) -> None:
        job = self.job
        top = archive.unpack(os.path.join(job.build, "kernel-repository"), os.path.join(job.work, "kernel"))
        own = self.open(self._inside(top, "What doca-kernel-support built"), None)
        vendor = self.open(plan["base"] or job.options["repository"] or "", plan["keys"])
        userspace: Optional[Package] = vendor.named("doca-ofed-userspace", job.options["version"])
        wanted = [package for package in own.packages if package.name.startswith("doca-kernel")]
        wanted += [userspace] if userspace and job.options["profile"] != "ufm" else []
        if str(job.options["profile"]) != "ofed" or not userspace:
            wanted += filter(
                None, [vendor.named(self.meta_prefix + str(job.options["profile"]), job.options["version"])]
            )
        chosen = self.choose(wanted, [own, vendor])
        plan["names"] = sorted(package.name for package in chosen)
        plan["files"] = self.fetch(vendor, [package for package in chosen if package not in own.packages])
        plan["files"] += own.fetch([p for p in chosen if p in own.packages], os.path.join(job.work, "rebuilt"))
