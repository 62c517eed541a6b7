# SPDX-License-Identifier: GPL-3.0-or-later
"""MLNX_OFED from an ISO or a tarball, through mlnxofedinstall."""

import os
import re
from typing import List, Optional, Set

from ..._pkg import archive, signatures
from ..._stack import catalog, kernels
from ..._system.errors import Failure
from .. import dkms, kabi, mounts, overlay, secure_boot
from ..repository import Repository
from .base import BUILD_TOOLS, Prepared, Stack, prepared

INSTALLER = "mlnxofedinstall"
EXIT_CODES = {
    1: "a step failed, or the media have no modules for this kernel",
    2: "the media hold no firmware for this adapter, as for an OEM card; set ofed_update_firmware to false",
    22: "it rejects an option; check ofed_installer_arguments",
    28: "too little disk space",
    171: "it does not apply to this system, as when no adapter is fitted",
    172: "a prerequisite is missing, or the media are for another distribution or architecture",
    173: "the mst driver did not start",
    174: "other packages depend on the stack that it would remove; remove those that it names",
}
ALREADY_SUPPORTED = 30
REBUILT = "rebuilt"
# The installer for debs takes every package whose name holds a word of this list for part of an old stack.
REMOVAL_LIST = re.compile(r"@remove_debs\s*=\s*qw\(([^)]*)\)")
EXEMPT = "xen* *ovsvf-config* *opensmtpd*"
STORAGE_KMODS = {"nfs": "*mlnx-nfsrdma*", "nvme": "*mlnx-nvme*", "srp": "*srp-*", "iser": "*iser-* *isert-*"}


class MlnxMedia(Stack):
    displaces = (catalog.APPLICATIONS,)

    def prepare(self) -> Prepared:
        job = self.job
        mounts.require_exec([job.work], INSTALLER)
        top = job.unpack_source()
        version = job.host.value(top + "/.mlnx")
        if not version or not os.path.isfile(os.path.join(top, INSTALLER)):
            raise Failure(f"ofed_source is not MLNX_OFED media: it lacks {INSTALLER} or .mlnx.")
        job.require_fit(version, job.host.value(top + "/distro"), job.host.value(top + "/.arch"))
        files = self._files(top)
        if not files:
            raise Failure(f"Wrong distribution: the media hold no .{job.manager.form} packages.")
        self._check_signatures(top, files)
        method = self._method(top, files)
        plan = prepared(version, method, [job.manager.name_of(path) for path in files], {"top": top, "tools": ["perl"]})
        if method == "prebuilt":
            secure_boot.check_prebuilt(job, files, job.host.glob(top + "/docs/Secure_Boot/*.der"))
        if method == "prebuilt" and job.kernel != job.system["kernel"]:
            # The installer wants the headers of any kernel that it is told of, even one that it has modules for.
            job.require_headers(job.kernel)
        if method != "prebuilt":
            plan["tools"] += BUILD_TOOLS[job.manager.form]
        if method == "dkms":
            plan["tools"].append("dkms")
            plan["dkms"] = dkms.in_packages(job, files)
            plan["kernels"] = list(dict.fromkeys([job.system["kernel"], job.kernel]))
        return plan

    def _files(self, top: str) -> List[str]:
        form = self.job.manager.form
        pool = os.path.join(top, form.upper() + "S")
        found = self.job.host.glob(pool + "/*." + form) + self.job.host.glob(pool + "/*/*." + form)
        return sorted({os.path.realpath(path) for path in found})

    def _check_signatures(self, top: str, files: List[str]) -> None:
        keys = self.job.keys(self.job.host.glob(top + "/RPM-GPG-KEY-*"))
        if keys is None:
            return
        if self.job.manager.form == "rpm":
            signatures.check_rpms(files, keys)
            return
        listed: Set[str] = set()
        for index in archive.find(top + "/DEBS", "Packages"):
            repository = Repository(os.path.dirname(index), "deb", None, keys)
            listed.update(package.checksum for package in repository.packages)
        for path in files:
            if "sha256:" + archive.digest(path) not in listed:
                raise signatures.refusal(os.path.basename(path), "no signed index lists this file")

    def _method(self, top: str, files: List[str]) -> str:
        job, wanted = self.job, self.job.options["kernel_modules"]
        names = [os.path.basename(path) for path in files]
        supported = job.kernel in (job.host.read(top + "/.supported_kernels") or "").split()
        built = catalog.matching(names, f"mlnx-ofed-kernel-modules_*{job.kernel.replace('_', '-')}_*")
        has_dkms = catalog.matching(names, "mlnx-ofed-kernel-dkms_*")
        if wanted == "dkms" and not has_dkms:
            raise Failure("ofed_kernel_modules is dkms, but these media have no DKMS packages. Use auto.")
        if wanted != "dkms" and (supported or built):
            return "prebuilt"
        if wanted == "auto" and self._kmods_fit(files):
            return "prebuilt"
        return "dkms" if has_dkms and wanted != "rebuild" and self._dkms_works() else "rebuild"

    def _kmods_fit(self, files: List[str]) -> bool:
        unwanted = [pattern for name, pattern in STORAGE_KMODS.items() if name not in self.job.options["storage"]]
        chosen = [path for path in files if not catalog.matching([os.path.basename(path)], *unwanted)]
        return kabi.lacking(self.job, chosen) == []

    def _dkms_works(self) -> bool:
        """Whatever kernel the installer is told of, its DKMS packages build for the running one."""
        job, running = self.job, self.job.system["kernel"]
        lacking: Optional[str] = f"Kernel {running} is not installed here, as in a chroot."
        if kernels.installed(job.host, [running]):
            lacking = job.get_headers(running)
        if lacking and job.options["kernel_modules"] == "dkms":
            raise Failure(
                f"ofed_kernel_modules is dkms, but the media's DKMS needs the running kernel. {lacking} Use auto."
            )
        return not lacking

    def displaced(self, plan: Prepared) -> List[str]:
        listed = REMOVAL_LIST.search(self.job.host.read(os.path.join(plan["top"], INSTALLER)) or "")
        words = listed.group(1).split() if listed else []
        found = catalog.matching(self.job.manager.installed(), *(f"*{word}*" for word in words))
        return sorted(set(found) - set(catalog.matching(found, EXEMPT)))

    def build(self, plan: Prepared) -> None:
        job = self.job
        if plan["method"] != "rebuild":
            return
        script = os.path.join(plan["top"], "mlnx_add_kernel_support.sh")
        where = ["-m", plan["top"], "-k", job.kernel, "-s", job.headers(job.kernel), "-t", job.work]
        done = self.run_installer([script, *where, "--make-tgz", "--name", REBUILT, "--yes", "--skip-repo"])
        if done.rc not in (0, ALREADY_SUPPORTED):
            raise job.shell.failure(script, done, {1: "the modules do not build for kernel " + job.kernel})
        if done.rc == ALREADY_SUPPORTED:
            return
        rebuilt = os.path.join(job.work, REBUILT)
        if not os.path.exists(rebuilt + ".tgz"):
            raise job.shell.failure(script, done, {0: "but it made no media"})
        overlay.make(plan["top"], archive.unpack(rebuilt + ".tgz", rebuilt), os.path.join(job.build, REBUILT))

    def check(self, plan: Prepared) -> None:
        rebuilt = os.path.join(self.job.build, REBUILT)
        if os.path.exists(rebuilt):
            overlay.apply(rebuilt, plan["top"])
            plan["names"] = sorted({*plan["names"], *map(self.job.manager.name_of, self._files(plan["top"]))})
        self._run(plan, "--check-deps-only")

    def install(self, plan: Prepared) -> None:
        self._run(plan)

    def keep(self, plan: Prepared) -> None:
        if plan["method"] == "dkms":
            dkms.keep(self.job, plan["dkms"], plan["kernels"])

    def _run(self, plan: Prepared, *more: str) -> None:
        job, options = self.job, self.job.options
        # -q answers the prompt but keeps the check for dependents, where --force would remove them.
        argv = [os.path.join(plan["top"], INSTALLER), "-q", "--" + str(options["profile"])]
        argv += [*("--with-" + name for name in self.tools), "--tmpdir", job.work]
        # It would look for DKMS's modules in the named kernel before anything has built them there.
        if job.kernel != job.system["kernel"] and plan["method"] != "dkms":
            argv += ["--kernel", job.kernel, "--kernel-sources", job.headers(job.kernel)]
        argv += [] if options["update_firmware"] else ["--without-fw-update"]
        argv += [] if options["check_distribution"] else ["--skip-distro-check"]
        label = job.host.value(plan["top"] + "/distro") or ""
        if options["check_distribution"] and label.startswith("debian"):
            # It would insist on the very point release, which every update of Debian moves on.
            argv += ["--distro", label]
        suffix = ""
        if job.manager.form == "deb":
            argv.append("--force-dkms" if plan["method"] == "dkms" else "--without-dkms")
            suffix = "-dkms" if plan["method"] == "dkms" else "-modules"
        for name, flag in (("nfs", "--with-nfsrdma"), ("nvme", "--with-nvmf")):
            argv += [flag] if name in options["storage"] else []
        for name, package in (("srp", "srp"), ("iser", "iser"), ("iser", "isert")):
            argv += [] if name in options["storage"] else ["--without-" + package + suffix]
        done = self.run_installer([*argv, *options["installer_arguments"], *more], plan["top"])
        if done.rc != 0:
            raise job.shell.failure(INSTALLER, done, EXIT_CODES)
