# SPDX-License-Identifier: GPL-3.0-or-later
"""Change a host's stack in one step that either ends well or puts the old stack back."""

import hashlib
import json
import os
import shutil
from typing import Dict, List, Optional, Tuple

from .._facts import stack_packages
from .._pkg import archive, copies, database, distribution
from .._pkg.archive import MEGABYTE
from .._pkg.manager import ENVIRONMENT, Removal
from .._stack import catalog, kernels, live, rescue, state
from .._system.errors import Failure
from .._system.files import write_atomic
from .._system.state import Stored
from .._typing import Reply
from . import dkms, edits, logs, mounts, releases, removal, rollback, secure_boot, trial
from .job import Job
from .leftovers import leftovers
from .stacks.base import Prepared
from .stacks.choice import stack_of

UNINSTALLER = "/usr/sbin/ofed_uninstall.sh"
HAS_DEPENDENTS = 174
# Part of a build's name, so that no host takes a cached build of another layout.
BUILD_FORMAT = 2
OPENIB_CONF = "/etc/infiniband/openib.conf"


class Transaction:
    """`change` is `install`; `extend`, to build an installed DKMS stack for another kernel; or `clean`."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.change = job.options["change"]
        self.manager = job.manager
        self.record = state.read()
        self.stack = stack_of(job)
        self.preparation = Stored(job.work + "/prepared.json", Prepared)

    def done(self) -> bool:
        """Whether another run has made this very change since ours was planned."""
        installed, options = self.record["installed"], self.job.options
        if not installed or self.record["pending"]:
            return False
        return installed["serial"] != options["serial"] and installed["identity"] == options["identity"]

    def removal(self, prepared: Optional[Prepared] = None) -> Removal:
        """Only `prepared` media tell all that they displace."""
        options, installed = self.job.options, self.manager.installed()
        owned = set(self.record["installed"]["packages"] if self.record["installed"] else ())
        if self.record["pending"]:
            owned |= set(self.record["pending"]["names"]) - set(copies.manifest(state.ROLLBACK)["before"])
        if self.change == "extend":
            return Removal([], [], [])
        if self.change == "clean":
            return removal.plan(self.manager, set(leftovers(installed, owned)), [], options["keep"])
        going = removal.conflicts(installed, owned, self.job.stack)
        displaced = [*self.stack.displaces, *(self.stack.displaced(prepared) if prepared else ())]
        if self.job.stack == "inbox" and not owned and os.path.exists(UNINSTALLER):
            displaced.append(catalog.APPLICATIONS)
        if options["mpss"]:
            # The role mpss puts its OFED parts back on top of the new stack.
            going.update(catalog.matching(installed, catalog.MPSS_OFED))
        else:
            displaced.append(catalog.MPSS_OFED)
        return removal.plan(self.manager, going, displaced, options["keep"])

    def _allowed_removal(self, prepared: Optional[Prepared] = None) -> Removal:
        going = self.removal(prepared)
        removal.spare_vital(self.manager, going)
        going.require_consent(self.job.options["remove_bystanders"])
        return going

    def _leaving(self, going: Removal) -> List[str]:
        return going.conflicts + going.bystanders + removal.aside(self.manager, going)

    def survey(self) -> Tuple[Removal, List[str]]:
        """What goes, and why a reboot would be due: all that can be known without the media. It writes nothing."""
        job, going = self.job, self._allowed_removal()
        if job.options["source"] and job.options["remote_src"] and self.change == "install":
            archive.verify(job.options["source"], job.options["checksum"] or "sha256:", "ofed_checksum")
        self._require_space(going, job.options["free_space"] * MEGABYTE if self.change != "clean" else 0)
        if self.change == "install":
            job.notices += kernels.broken_consumers(job.host, job.kernel, job.stack, installed_yet=False)
        return going, self._reasons_to_wait([job.kernel])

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

    def prepare(self) -> Reply:
        """Check the media and get the tools. The stack is not touched. `key` names the build, if one is needed."""
        job = self.job
        if self.change == "install" and job.stack != "inbox" and not kernels.installed(job.host, [job.kernel]):
            raise Failure(f"Kernel {job.kernel} is not installed here. Install it, or name another in ib_kernel.")
        os.makedirs(job.work, exist_ok=True)
        if self.manager.form == "deb" and not self.record["pending"]:
            distribution.finish_interrupted_dpkg()
        elif self.manager.form == "deb":
            # Half-installed packages would stop apt. All of them are to go in any case.
            self._remove(self.removal(), insist=True)
            distribution.finish_interrupted_dpkg()
        prepared = self.stack.prepare()
        prepared.setdefault("kernels", [job.kernel])
        self._allowed_removal(prepared)
        if prepared["method"] == "dkms":
            mounts.require_exec([dkms.TREE], "DKMS")
        job.require_tools(prepared["tools"])
        if prepared["method"] in ("dkms", "rebuild"):
            secure_boot.check_build(job, prepared["method"])
            self._prepare_build(prepared)
        # With half a stack on the host a refusal helps nobody, where a failed install brings the old one back.
        if self.change == "install" and not self.record["pending"]:
            self.stack.fetch_needs(prepared, self._leaving(self.removal(prepared)))
        self.preparation.write(prepared)
        return dict({name: prepared.get(name) for name in ("key", "method", "version")}, can_build=job.can_build)

    def _prepare_build(self, prepared: Prepared) -> None:
        job = self.job
        job.require_headers(job.kernel)
        running = job.system["kernel"]
        also = prepared["method"] == "dkms" and self.change == "install" and not job.options["kernel"]
        also = also and running not in prepared["kernels"]
        if also and kernels.installed(job.host, [running]) and not job.get_headers(running):
            prepared["kernels"].insert(0, running)
        system = [job.system["distribution"], job.system["version"], job.system["architecture"]]
        inputs: List[object] = [
            job.options["identity"],
            prepared["version"],
            prepared["method"],
            prepared["kernels"],
            system,
            BUILD_FORMAT,
        ]
        inputs.append([os.path.basename(path) for path in prepared.get("files", ())])
        certificate = job.options["signing_certificate"]
        inputs.append(archive.digest(certificate) if certificate else None)
        short = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:16]
        prepared["key"] = "-".join([job.stack, job.kernel, short])

    def install(self) -> Reply:
        job = self.job
        prepared = self.preparation.find()
        if prepared is None:
            raise Failure(f"The media are not prepared: another run has cleared {job.work}. Run again.")
        self._take_build()
        with logs.kept_on_failure(job):
            if not job.passed_on:
                if prepared.get("key"):
                    secure_boot.require_key(job)
                self.stack.build(prepared)
            self.stack.check(prepared)
        self.manager.wait()
        going = self._allowed_removal(prepared)
        reasons = self._reasons_to_wait(prepared["kernels"])
        loadable = self.change != "clean" and (job.stack == "inbox" or job.system["kernel"] in prepared["kernels"])
        untried = loadable and (bool(reasons) or not job.options["activate"])
        reload = loadable and not untried
        saved = self._save_rollback(going, prepared)
        self.manager.wait()
        trial.guard(job)
        state.update(pending={"identity": job.options["identity"], "change": self.change, "names": prepared["names"]})

        def roll_back() -> List[str]:
            shutil.rmtree(state.WORK, ignore_errors=True)
            return rollback.restore(job.shell, reload)

        with rollback.on_failure(roll_back), logs.kept_on_failure(job):
            if reload:
                reasons = live.stop(job.shell, saved["running"])
                reload = not reasons
            installed = self._replace(going, prepared, saved)
            if reload:
                reasons = live.start(job.shell, saved["running"], job.modules, job.notices)
        reboot = state.reboot_due(reasons, may_reload=untried)
        if untried and not reasons:
            reboot = state.reboot_due(["it was installed with ib_activate false"], may_reload=True)
        elif self.change != "install" and not loadable:
            reboot = self.record["reboot"]
        state.update(
            installed=installed,
            pending=None,
            trial=job.options["activate"],
            changed_in=job.host.boot_id(),
            reboot=reboot,
            rolled_back=None,
        )
        result: Dict[str, object] = {"remove": going.conflicts, "bystanders": going.bystanders, "reboot": reasons}
        if prepared.get("key") and not job.passed_on:
            self.stack.keep(prepared)
            result["build"] = archive.offer(state.BUILD, {"build": job.build})
        shutil.rmtree(state.WORK, ignore_errors=True)
        return result

    def _take_build(self) -> None:
        job = self.job
        shutil.rmtree(job.build, ignore_errors=True)
        os.makedirs(job.build)
        if job.passed_on:
            os.rename(archive.take(job.passed_on, job.passed_on_checksum, job.build + ".taken"), job.build)

    def _earlier_copies_serve(self, going: Removal) -> bool:
        """While a change waits for its reboot, the stack to roll back to is still the one that runs."""
        if self.record["pending"]:
            return True
        waiting = self.record["trial"] and self.record["reboot"]
        if not waiting or going.bystanders:
            return False
        return set(going.kept) <= set(copies.manifest(state.ROLLBACK)["kept"])

    def _save_rollback(self, going: Removal, prepared: Prepared) -> rollback.Notes:
        """After an interruption the host holds half a stack, and the earlier copies are those to keep."""
        job = self.job
        old = stack_packages.collect(job.host, database.installed(job.host))
        if self.change != "extend" and not self.record["pending"]:
            edits.save(job, old["kind"], going.conflicts)
        if not self._earlier_copies_serve(going):
            self._require_space(going, 0)
            leaving = self._leaving(going)
            exposed = {*prepared["names"], *removal.exposed(self.manager, going)}
            untouched = sorted(exposed & set(self.manager.installed()) - set(leaving))
            vendor_kernels = kernels.with_vendor_modules(job.host)
            notes: rollback.Notes = {
                "title": releases.title(old["kind"], old["doca_version"] or old["version"]),
                "installed": self.record["installed"],
                "untouched": untouched,
                "kept": going.kept,
                "running": self._running(),
                "activate": job.options["activate"],
                "vendor_kernels": vendor_kernels,
                "kernels": sorted({*vendor_kernels, *prepared["kernels"]}),
                "openib_conf": job.host.read(OPENIB_CONF) if edits.same_driver(old["kind"], job.stack) else None,
            }
            state.update(trial=False)
            copies.save(self.manager, leaving + untouched, state.ROLLBACK, notes)
        rescue.keep_on_host(state.RESTORE, rollback.__name__)
        return rollback.notes().read()

    def _running(self) -> live.Running:
        """Until the reboot after a rollback, the modules in memory are those that lost an adapter."""
        running = live.snapshot(self.job.host)
        if self.record["rolled_back"] and self.record["reboot"]:
            running["adapters"] = rollback.notes().read()["running"].get("adapters", running["adapters"])
        return running

    def _remove(self, going: Removal, insist: bool) -> None:
        aside = removal.aside(self.manager, going)
        if self.job.stack == "inbox" and self.change == "install" and os.path.exists(UNINSTALLER):
            self.manager.remove(going.bystanders + aside, insist=insist)
            self.manager.wait()
            # Without --force, it removes nothing that we have not listed.
            done = self.job.shell.run([UNINSTALLER], ENVIRONMENT, answer="y\n" * 9)
            if done.rc not in (0, HAS_DEPENDENTS):
                self.job.notices.append(
                    "The packages were removed without the vendor's uninstaller: "
                    f"{self.job.shell.failure(UNINSTALLER, done)}"
                )
        self.manager.remove(going.conflicts + going.bystanders + aside, purge=going.conflicts, insist=insist)

    def _replace(self, going: Removal, prepared: Prepared, saved: rollback.Notes) -> Optional[state.Installed]:
        job = self.job
        kept = saved["kept"]
        copied = set(kept) & set(copies.manifest(state.ROLLBACK)["packages"])
        self._remove(going, insist=bool(self.record["pending"]))
        if self.change == "clean":
            copies.put_back(self.manager, state.ROLLBACK, copied - set(self.manager.installed()))
            edits.carry_over(job)
            return self.record["installed"]
        bare = self.manager.installed()
        with dkms.taking(job, prepared["dkms"], prepared["kernels"]):
            self.stack.install(prepared)
            dkms.install(job, prepared["dkms"], prepared["kernels"])
        now = self.manager.installed()
        copies.put_back(self.manager, state.ROLLBACK, copied - set(now))
        unmet = self.manager.unmet(kept)
        if unmet:
            raise Failure(f"A kept package cannot do with the new stack: {unmet}.")
        if saved["openib_conf"] and os.path.exists(OPENIB_CONF):
            write_atomic(OPENIB_CONF, saved["openib_conf"])
        if self.change == "install":
            edits.carry_over(job)
        live.set_boot_services(job.shell, saved["running"])
        self._prove(prepared["kernels"], saved["kernels"])
        if self.change == "extend" and self.record["installed"]:
            return {**self.record["installed"], "serial": os.urandom(8).hex()}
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
