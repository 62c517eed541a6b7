# SPDX-License-Identifier: GPL-3.0-or-later
"""OpenFabrics OFED, which install.pl builds from source RPMs. They are not signed: the checksum vouches for them."""

import os
import shutil
from typing import List

from ..._system.errors import Failure
from .. import mounts, releases
from .base import Prepared, Stack, prepared

INSTALLER = "install.pl"
EXIT_CODES = {1: "a package did not build or install, a prerequisite is missing, or it rejects an option"}
BUILD_TOOLS = "perl gcc gcc-c++ make rpm-build libtool bison flex tcl-devel tcsh zlib-devel glibc-devel pciutils"
# For rdma-core, which OFED has from 4.8 on.
RDMA_CORE_TOOLS = {"redhat": "cmake pkgconfig libnl3-devel", "suse": "cmake pkg-config libnl3-devel ninja"}


class OpenFabrics(Stack):
    def prepare(self) -> Prepared:
        job = self.job
        mounts.require_exec([job.work], INSTALLER)
        top = job.unpack_source()
        if not os.path.isfile(os.path.join(top, INSTALLER)) or not os.path.isdir(top + "/SRPMS"):
            raise Failure(f"ofed_source is not OFED media: it lacks {INSTALLER} or SRPMS.")
        version = releases.from_file_name("ofed", os.path.basename(top) + ".tgz")["version"]
        job.require_fit(version, None, None)
        names = [job.manager.name_of(path) for path in job.host.glob(top + "/SRPMS/*.rpm")]
        tools = BUILD_TOOLS.split()
        if "rdma-core" in names:
            tools += RDMA_CORE_TOOLS[job.system["family"] or ""].split()
        return prepared(version, "rebuild", names, {"top": top, "tools": tools})

    def install(self, plan: Prepared) -> None:
        job = self.job
        if job.passed_on:
            # install.pl builds only what it does not find there.
            shutil.rmtree(plan["top"] + "/RPMS", ignore_errors=True)
            shutil.copytree(job.build + "/RPMS", plan["top"] + "/RPMS")
        argv = [os.path.join(plan["top"], INSTALLER), "--" + str(job.options["profile"]), "--builddir", job.work]
        argv += ["-k", job.kernel, "-s", job.headers(job.kernel), *job.options["installer_arguments"]]
        done = self.run_installer(argv, plan["top"])
        if done.rc != 0:
            raise job.shell.failure(INSTALLER, done, EXIT_CODES)

    def names(self, plan: Prepared) -> List[str]:
        return [self.job.manager.name_of(path) for path in self.job.host.glob(plan["top"] + "/RPMS/*/*/*.rpm")]

    def keep(self, plan: Prepared) -> None:
        shutil.copytree(plan["top"] + "/RPMS", self.job.build + "/RPMS")
