# SPDX-License-Identifier: GPL-3.0-or-later
"""Change a host's stack in one step that either ends well or puts the old stack back."""

import hashlib
import json
import os
import shutil
import tarfile
from typing import Any, Dict, List, Optional

from .. import _package_db, _packages
from .._facts import stack_packages
from .._files import read_state, write_atomic, write_state
from . import archive, catalog, dkms, kernels, live, releases, removal, restore, secure_boot, state, trial, way_back
from .archive import MEGABYTE
from .errors import Failure
from .job import Job
from .leftovers import leftovers
from .manager import ENVIRONMENT
from .removal import Removal
from .stacks.choice import stack_of

UNINSTALLER = "/usr/sbin/ofed_uninstall.sh"
HAS_DEPENDENTS = 174
OPENIB_CONF = "/etc/infiniband/openib.conf"

Record = Dict[str, Any]


class Transaction:
    """`change` is `install`; `extend`, to build an installed DKMS stack for another kernel; or `clean`."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.change = job.options["change"]
        self.manager = job.manager
        self.record = state.read()
        self.stack = stack_of(job)
        self.preparation = os.path.join(job.work, "prepared.json")

    def done(self) -> bool:
        """Whether another run has made this very change since ours was planned."""
        installed = self.record["installed"] or {}
        newer = installed.get("serial") != self.job.options["serial"]
        return newer and not self.record["pending"] and installed.get("identity") == self.job.options["identity"]

    def removal(self) -> Removal:
        options, installed = self.job.options, self.manager.installed()
        owned = set((self.record["installed"] or {}).get("packages", ()))
        if self.record["pending"]:
            owned |= set(self.record["pending"]["names"]) - set(way_back.manifest(state.WAY_BACK)["before"])
        if self.change == "extend":
            return Removal([], [], [])
        if self.change == "clean":
            return removal.plan(self.manager, set(leftovers(installed, owned)), [], options["keep"])
        going = removal.conflicts(installed, owned, self.job.stack)
        displaced = list(self.stack.displaces)
        if self.job.stack == "inbox" and not owned and os.path.exists(UNINSTALLER):
            displaced.append(catalog.APPLICATIONS)
        if options["mpss"]:
            # The role mpss puts its OFED parts back on top of the new stack.
            going.update(catalog.matching(installed, catalog.MPSS_OFED))
        else:
            displaced.append(catalog.MPSS_OFED)
        return removal.plan(self.manager, going, displaced, options["keep"])

    def _allowed_removal(self) -> Removal:
        going = self.removal()
        removal.spare_vital(self.manager, going)
        removal.require_consent(going, self.job.options["remove_bystanders"])
        return going

    def _leaving(self, going: Removal) -> List[str]:
        return going.conflicts + going.bystanders + removal.aside(self.manager, going)

    def survey(self) -> Record:
        """What can be known and refused without the media. It writes nothing."""
        job, going = self.job, self._allowed_removal()
        if job.options["source"] and job.options["remote_src"] and self.change == "install":
            archive.verify(job.options["source"], job.options["checksum"], "ofed_checksum")
        self._require_space(going, job.options["free_space"] * MEGABYTE if self.change != "clean" else 0)
        if self.change == "install":
            job.notices += kernels.broken_consumers(job.host, job.kernel, job.stack, installed_yet=False)
        return {
            "remove": going.conflicts,
            "bystanders": going.bystanders,
            "reboot": self._reasons_to_wait([job.kernel]),
        }

    def _require_space(self, going: Removal, room: int) -> None:
        room = 0 if self.job.stack == "inbox" else room
        copies = self.manager.size(sorted({*self._leaving(going), *removal.exposed(self.manager, going)}))
        archive.require_space(
            {state.HOME: room // 2 + copies, "/usr": room // 2, "/boot": kernels.initramfs_size([self.job.kernel])}
        )

    def _reasons_to_wait(self, built_for: List[str]) -> List[str]:
        job = self.job
        if not job.options["activate"] or self.change == "clean":
            return []
        if job.stack != "inbox" and job.system["kernel"] not in built_for:
            if self.change == "extend":
                return []
            return [f"the modules are for kernel {job.kernel}, and {job.system['kernel']} is running"]
        return live.reasons_to_wait(job.host, job.options["management_address"])

    def prepare(self) -> Record:
        """Check the media and get the tools. The stack is not touched. `key` names the build, if one is needed."""
        job = self.job
        if self.change == "install" and job.stack != "inbox" and not kernels.installed(job.host, [job.kernel]):
            raise Failure(f"Kernel {job.kernel} is not installed here. Install it, or name another in ib_kernel.")
        os.makedirs(job.work, exist_ok=True)
        if self.manager.form == "deb" and not self.record["pending"]:
            _packages.finish_interrupted_dpkg()
        elif self.manager.form == "deb":
            # Half-installed packages would stop apt. All of them are to go in any case.
            self._remove(self.removal(), insist=True)
            _packages.finish_interrupted_dpkg()
        prepared = self.stack.prepare()
        prepared["kernels"] = [job.kernel]
        job.require_tools(prepared["tools"])
        if prepared["method"] in ("dkms", "rebuild"):
            secure_boot.check_build(job, prepared["method"])
            self._prepare_build(prepared)
        # With half a stack on the host a refusal helps nobody, where a failed install brings the old one back.
        if self.change == "install" and not self.record["pending"]:
            self.stack.fetch_needs(prepared, self._leaving(self.removal()))
        write_state(self.preparation, prepared)
        return dict({name: prepared.get(name) for name in ("key", "method", "version")}, can_build=job.can_build)

    def _prepare_build(self, prepared: Record) -> None:
        job = self.job
        job.require_headers(job.kernel)
        running = job.system["kernel"]
        also = prepared["method"] == "dkms" and self.change == "install" and not job.options["kernel"]
        if also and running != job.kernel and kernels.installed(job.host, [running]) and not job.get_headers(running):
            prepared["kernels"].insert(0, running)
        system = [job.system[key] for key in ("distribution", "version", "architecture")]
        inputs = [job.options["identity"], prepared["version"], prepared["method"], prepared["kernels"], system]
        inputs.append([os.path.basename(path) for path in prepared.get("files", ())])
        certificate = job.options["signing_certificate"]
        inputs.append(archive.digest(certificate) if certificate else None)
        short = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:16]
        prepared["key"] = "-".join([job.stack, job.kernel, short])

    def install(self) -> Record:
        job = self.job
        prepared = read_state(self.preparation)
        if prepared is None:
            raise Failure(f"The media are not prepared: another run has cleared {job.work}. Run again.")
        self._take_build()
        if not job.handed:
            if prepared.get("key"):
                secure_boot.require_key(job)
            self.stack.build(prepared)
        self.stack.check(prepared)
        going = self._allowed_removal()
        reasons = self._reasons_to_wait(prepared["kernels"])
        loadable = self.change != "clean" and (job.stack == "inbox" or job.system["kernel"] in prepared["kernels"])
        untried = loadable and (bool(reasons) or not job.options["activate"])
        reload = loadable and not untried
        saved = self._save_way_back(going, prepared)
        trial.guard(job)
        state.update(pending={"identity": job.options["identity"], "change": self.change, "names": prepared["names"]})
        try:
            if reload:
                reasons = live.stop(job.shell, saved["running"])
                reload = not reasons
            installed = self._replace(going, prepared, saved)
            if reload:
                reasons = live.start(job.shell, saved["running"], job.modules, job.notices)
        except Exception as error:
            shutil.rmtree(state.WORK, ignore_errors=True)
            raise restore.after(error, job.shell, reload) from None
        reboot = state.reboot_due(reasons, may_reload=untried)
        if untried and not reasons:
            reboot = state.reboot_due(["it was installed with ib_activate false"], may_reload=True)
        elif self.change != "install" and not loadable:
            reboot = self.record["reboot"]
        state.update(
            installed=installed,
            pending=None,
            trial=job.options["activate"],
            changed_in=state.boot_id(job.host),
            reboot=reboot,
            rolled_back=None,
        )
        result = {"remove": going.conflicts, "bystanders": going.bystanders, "reboot": reasons}
        return dict(result, **self._offer_build(prepared))

    def _take_build(self) -> None:
        job = self.job
        shutil.rmtree(job.build, ignore_errors=True)
        os.makedirs(job.build)
        if job.handed:
            archive.verify(job.options["build"], job.options["build_checksum"], "the checksum of the handed-on build")
            unpacked = archive.unpack(job.options["build"], job.build + ".taken")
            os.rename(unpacked, job.build)

    def _offer_build(self, prepared: Record) -> Record:
        """Pack what this host has built, and clear the rest away."""
        job = self.job
        offer = {}
        if prepared.get("key") and not job.handed:
            self.stack.keep(prepared)
            with tarfile.open(state.BUILD + ".tar", "w") as tar:
                tar.add(job.build, "build")
            write_atomic(state.BUILD + ".sha256", "sha256:" + archive.digest(state.BUILD + ".tar") + "\n")
            offer = {"build": state.BUILD}
        shutil.rmtree(state.WORK, ignore_errors=True)
        return offer

    def _earlier_way_back_serves(self, going: Removal) -> bool:
        """While a change waits for its reboot, the stack to go back to is still the one that runs."""
        if self.record["pending"]:
            return True
        waiting = self.record["trial"] and self.record["reboot"]
        if not waiting or going.bystanders:
            return False
        return set(going.kept) <= set(way_back.manifest(state.WAY_BACK)["kept"])

    def _save_way_back(self, going: Removal, prepared: Record) -> Record:
        """After an interruption the host holds half a stack, and the earlier way back is the one to keep."""
        job = self.job
        if not self._earlier_way_back_serves(going):
            self._require_space(going, 0)
            old = stack_packages.collect(job.host, _package_db.installed(job.host))
            leaving = self._leaving(going)
            exposed = {*prepared["names"], *removal.exposed(self.manager, going)}
            untouched = sorted(exposed & set(self.manager.installed()) - set(leaving))
            vendor_kernels = kernels.with_vendor_modules(job.host)
            notes = {
                "title": releases.title(old["kind"], old["doca_version"] or old["version"]),
                "installed": self.record["installed"],
                "untouched": untouched,
                "kept": going.kept,
                "running": self._running(),
                "activate": job.options["activate"],
                "vendor_kernels": vendor_kernels,
                "kernels": sorted({*vendor_kernels, *prepared["kernels"]}),
                "openib_conf": job.host.read(OPENIB_CONF) if old["kind"] == job.stack else None,
            }
            state.update(trial=False)
            way_back.save(self.manager, leaving + untouched, state.WAY_BACK, notes)
        restore.keep_on_host()
        return way_back.manifest(state.WAY_BACK)

    def _running(self) -> Record:
        """Until the reboot after a rollback, the modules in memory are those that lost an adapter."""
        running = live.snapshot(self.job.host)
        if self.record["rolled_back"] and self.record["reboot"]:
            running["adapters"] = way_back.manifest(state.WAY_BACK)["running"].get("adapters", running["adapters"])
        return running

    def _remove(self, going: Removal, insist: bool) -> None:
        aside = removal.aside(self.manager, going)
        if self.job.stack == "inbox" and self.change == "install" and os.path.exists(UNINSTALLER):
            self.manager.remove(going.bystanders + aside, insist=insist)
            # Without --force, it removes nothing that we have not listed.
            done = self.job.shell.run([UNINSTALLER], ENVIRONMENT, answer="y\n" * 9)
            if done.rc not in (0, HAS_DEPENDENTS):
                self.job.notices.append(
                    "The packages were removed without the vendor's uninstaller: "
                    f"{self.job.shell.failure(UNINSTALLER, done)}"
                )
        self.manager.remove(going.conflicts + going.bystanders + aside, purge=going.conflicts, insist=insist)

    def _replace(self, going: Removal, prepared: Record, saved: Record) -> Optional[Record]:
        job = self.job
        kept = saved["kept"]
        copied = set(kept) & set(saved["packages"])
        self._remove(going, insist=bool(self.record["pending"]))
        if self.change == "clean":
            way_back.put_back(self.manager, state.WAY_BACK, copied - set(self.manager.installed()))
            return self.record["installed"]
        bare = self.manager.installed()
        with dkms.taking(job, prepared["dkms"], prepared["kernels"]):
            self.stack.install(prepared)
            dkms.install(job, prepared["dkms"], prepared["kernels"])
        now = self.manager.installed()
        way_back.put_back(self.manager, state.WAY_BACK, copied - set(now))
        unmet = self.manager.unmet(kept)
        if unmet:
            raise Failure(f"A kept package cannot do with the new stack: {unmet}.")
        if saved["openib_conf"] and os.path.exists(OPENIB_CONF):
            write_atomic(OPENIB_CONF, saved["openib_conf"])
        live.set_boot_services(job.shell, saved["running"])
        self._prove(prepared["kernels"], saved["kernels"])
        if self.change == "extend":
            return dict(self.record["installed"], serial=os.urandom(8).hex())
        ours = set(self.stack.names(prepared)) - set(catalog.NEVER_OWNED)
        return {
            "stack": job.stack,
            "version": prepared["version"],
            "identity": job.options["identity"],
            "selection": job.options["selection"],
            "serial": os.urandom(8).hex(),
            "method": prepared["method"],
            "dkms": dkms.present(prepared["dkms"]),
            "packages": {name: now[name] for name in ours if name in now and now[name] != bare.get(name)},
        }

    def _prove(self, built_for: List[str], changed: List[str]) -> None:
        job = self.job
        changed = sorted({*built_for, *(changed if self.change == "install" else ())})
        kernels.index(job.shell, changed)
        for kernel in kernels.installed(job.host, built_for):
            kernels.prove(job.host, kernel, job.stack, job.modules, "The install left no working modules")
        kernels.refresh_initramfs(job.shell, changed)
        job.notices += kernels.broken_consumers(job.host, job.kernel, job.stack)
