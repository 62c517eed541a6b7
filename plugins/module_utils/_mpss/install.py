# SPDX-License-Identifier: GPL-3.0-or-later
"""Install MPSS in one step that either ends well or puts back the packages that were there."""

import os
import shutil
from typing import Dict, List, Optional, Sequence, Set

from .._kmod import boot
from .._kmod.tree import Tree
from .._pkg import archive, choice, copies, signatures
from .._pkg.manager import Removal
from .._stack import catalog as stack_catalog
from .._stack import kernels, live, rescue
from .._system import release
from .._system.errors import Failure
from .._system.files import listing, remove, write_atomic
from .._system.host import Host
from .._system.shell import Shell
from .._system.transaction import transaction
from .._system.units import is_active, is_enabled
from .._typing import Reply, TypedDict
from . import cards, catalog, media, removal, rollback, state, trial
from .media import Package

# rpm puts the packaged file in place of an edited one when its package goes and comes again.
SETTINGS = ("/etc/infiniband/openib.conf", "/etc/mpxyd.conf", "/etc/mpss/ipoib.conf", "/etc/modprobe.d/mic.conf")
# The RPMs are compressed about three to one.
EXPANSION = 3


class Orders(TypedDict, total=False):
    """What the role's planner hands to the host. `drivers` are those that the new RDMA core must have."""

    source: str
    checksum: str
    identity: str
    kernel: str
    ofed: bool
    exclude: List[str]
    keep: List[str]
    remove_bystanders: List[str]
    drivers: List[str]
    activate: bool
    reboot: bool
    guard_timeout: int
    management_address: Optional[str]


DEFAULTS = Orders(
    ofed=False, exclude=[], keep=[], remove_bystanders=[], drivers=[], activate=True, reboot=False, guard_timeout=300,
    management_address=None,
)  # fmt: skip


class Install:
    def __init__(self, options: Orders, keys: Sequence[str], build: Optional[str], checksum: Optional[str]) -> None:
        self.options, self.keys, self.passed_on, self.passed_on_checksum = options, keys, build, checksum
        self.notices: List[str] = []
        self.kernel = options["kernel"]
        self.host = Host()
        self.system = release.describe(self.host)
        self.shell = Shell(state.LOG)
        self.manager = choice.manager(self.shell)
        self.record = state.read()
        self.families = [catalog.MODULES] + [catalog.DRIVER] * options["ofed"]
        self.modules: Dict[str, List[Package]] = {}
        self.sources: Dict[str, str] = {}
        self.built: List[Package] = []

    def done(self) -> bool:
        """Whether another run has made this very change since ours was planned."""
        installed = self.manager.installed()
        return (
            self.record["identity"] == self.options["identity"]
            and not self.record["pending"]
            and all(installed.get(name) == versions for name, versions in self.record["packages"].items())
            and all(catalog.has(installed, family, self.kernel) for family in self.families)
        )

    def run(self) -> Reply:
        try:
            return self._run()
        finally:
            shutil.rmtree(state.WORK, ignore_errors=True)

    def _run(self) -> Reply:
        self._open_media()
        remove(state.ROLLED_BACK)
        going = self._removal()
        going.require_consent(self.options["remove_bystanders"])
        size = sum(os.path.getsize(package.path) for package in self._wanted())
        archive.require_space({"/usr": EXPANSION * size, state.HOME: self.manager.size(going.conflicts)})
        self._prepare_builds()
        swap = self.options["ofed"] and bool(media.lacking(self._rdma()) or catalog.DRIVER in self.sources)
        swap = bool(swap or catalog.displaced(going.conflicts))
        changing = bool(swap or going.conflicts or media.lacking(self._wanted()))
        if not changing and not self.record["pending"]:
            self._remember(self.record["trial"])
            return {"removed": [], "reboot": []}
        reasons = self._reasons_to_wait(swap)
        reload = self.options["activate"] and not reasons
        saved = self._save_rollback(going, swap)
        on_trial = bool(saved["swap"] and self.options["activate"])

        def roll_back() -> str:
            return "Restored the packages that were there before." + rescue.due(rollback.restore(self.shell, reload))

        with transaction(roll_back, f"Copies of the old packages are in {state.ROLLBACK}."):
            if on_trial:
                trial.begin(self.options["reboot"], self.options["guard_timeout"], self.options["management_address"])
            reasons = self._replace(going, saved, reload) or reasons
        self._remember(on_trial)
        self.notices = kernels.broken_consumers(self.host, self.kernel, "ofed") if swap else []
        removed = sorted(set(going.conflicts + going.bystanders) - set(self.manager.installed()))
        built = {"build/" + os.path.basename(package.path): package.path for package in self.built}
        build = archive.offer(state.BUILD, built) if built else None
        return {"removed": removed, "reboot": reasons, "build": build, "diff": listing(removed, [])}

    def _open_media(self) -> None:
        source = self.options["source"]
        archive.verify(source, self.options["checksum"], "mpss_checksum")
        archive.require_space({state.HOME: os.path.getsize(source)})
        self.media = media.Media(archive.unpack(source, state.WORK + "/media"), self.options["exclude"])
        unfit = catalog.unfit(self.media.version, self.kernel)
        if unfit:
            raise Failure(f"mpss_source does not fit: {unfit}.")
        if not kernels.installed(self.host, [self.kernel]):
            raise Failure(f"Kernel {self.kernel} is not installed here. Install it, or set ib_kernel.")
        installed = self.manager.installed()
        for family in self.families:
            self.modules[family] = self.media.modules(family, self.kernel)
            # A site's own build of this release, as from patched sources, serves as well as ours.
            own = self._of_this_release(installed.get(family + "-" + self.kernel, []))
            if not own and not catalog.has([each.name for each in self.modules[family]], family, self.kernel):
                self.sources[family] = self.media.source(family, self.kernel)
        self._check_signatures()

    def _of_this_release(self, versions: List[str]) -> bool:
        return any(version.partition("-")[0] == self.media.version for version in versions)

    def _check_signatures(self) -> None:
        keys = []
        for number, text in enumerate(self.keys):
            keys.append(f"{state.WORK}/key-{number}")
            write_atomic(keys[-1], text + "\n")
        if keys:
            paths = [each.path for each in self._wanted()] + list(self.sources.values())
            signatures.check_rpms(paths, keys, "mpss_gpg_keys")

    def _core(self) -> List[Package]:
        return self.media.programs("") + self.modules[catalog.MODULES]

    def _rdma(self) -> List[Package]:
        return self.media.programs("ofed") + self.modules[catalog.DRIVER] if self.options["ofed"] else []

    def _wanted(self) -> List[Package]:
        return self._core() + self._rdma()

    def _removal(self) -> Removal:
        installed = self.manager.installed()
        wanted = {package.name for package in self._wanted()}
        going = {package.name for package in media.lacking(self._wanted())}
        # Nothing tells whether an interrupted rpm got to the end of a package.
        going.update(self.record["pending"] or ())
        going.update(name for name in self.record["packages"] if name not in wanted and self._obsolete(name))
        for name, versions in installed.items():
            if catalog.per_kernel(name)[0] in self.families and not self._of_this_release(versions):
                going.add(name)
        if self.options["ofed"]:
            going.update(set(catalog.displaced(installed)) - wanted)
        for family in self.families:
            if family + "-" + self.kernel in going and not self.modules[family]:
                self.sources[family] = self.media.source(family, self.kernel)
        return removal.plan(self.manager, going & set(installed), wanted, self.options["keep"])

    def _obsolete(self, name: str) -> bool:
        """Of an earlier install and not of this one. OFED parts that are no longer managed stay: they are the core."""
        part = name in catalog.DAPL or name.startswith(("ofed-", "libibscif"))
        return not catalog.per_kernel(name)[0] and (self.options["ofed"] or not part)

    def _prepare_builds(self) -> None:
        taken = []
        if self.passed_on and self.sources:
            taken = media.describe(
                media.rpms(archive.take(self.passed_on, self.passed_on_checksum, state.WORK + "/taken"))
            )
        for family in list(self.sources):
            if catalog.has([each.name for each in taken], family, self.kernel):
                self.modules[family] = [each for each in taken if catalog.per_kernel(each.name)[0] == family]
                del self.sources[family]
        if not self.sources:
            return
        tools = set(catalog.BUILD_TOOLS) - set(self.manager.installed())
        headers = not self.host.isdir(f"/lib/modules/{self.kernel}/build")
        self.manager.install(
            sorted(tools) + [stack_catalog.headers_package(self.system["family"], self.kernel)] * headers
        )
        self._build(catalog.MODULES)

    def _build(self, family: str) -> None:
        if family in self.sources:
            self.modules[family] = media.rebuild(self.shell, self.sources[family], family, self.kernel, state.WORK)
            self.built += self.modules[family]

    def _reasons_to_wait(self, swap: bool) -> List[str]:
        if not self.options["activate"]:
            return []
        if self.kernel != self.system["kernel"]:
            return [f"the modules are for kernel {self.kernel}, and {self.system['kernel']} is running"]
        rdma = live.reasons_to_wait(self.host, self.options["management_address"]) if swap else []
        return cards.users(self.host) + rdma

    def _save_rollback(self, going: Removal, swap: bool) -> rollback.Notes:
        """After an interruption the host holds half of MPSS, and the earlier copies are those to keep."""
        if not self.record["pending"]:
            present = cards.services(self.host)
            notes: rollback.Notes = {
                "record": self.record,
                "kernel": self.kernel,
                "swap": swap,
                "running": live.snapshot(self.host),
                "enabled": [name for name in present if is_enabled(name + ".service")],
                "active": [name for name in present if is_active(name + ".service")],
                "settings": {path: self.host.read(path) for path in SETTINGS},
            }
            copies.save(self.manager, going.conflicts + going.bystanders, state.ROLLBACK, notes)
        self._announce(media.lacking(self._wanted()))
        return rollback.NOTES.read()

    def _announce(self, packages: List[Package]) -> None:
        state.update(pending=sorted({*(state.read()["pending"] or ()), *(package.name for package in packages)}))

    def _put(self, packages: List[Package]) -> None:
        lacking = media.lacking(packages)
        if lacking:
            self._announce(lacking)
            self.manager.install_files([package.path for package in lacking])

    def _replace(self, going: Removal, saved: rollback.Notes, reload: bool) -> List[str]:
        """First MPSS itself, since ofed-driver is built against its headers; InfiniBand stays up until the swap."""
        insist = bool(self.record["pending"])
        parts: Set[str] = {package.name for package in self._rdma()} | set(catalog.displaced(going.conflicts))
        parts.update(name for name in going.conflicts if name.startswith(catalog.DRIVER))
        if reload:
            cards.stop(self.shell)
        self.manager.remove([name for name in going.conflicts if name not in parts], insist=insist)
        self._put(self._core())
        self._build(catalog.DRIVER)
        reasons = live.stop(self.shell, saved["running"]) if reload and saved["swap"] else []
        self.manager.remove([name for name in going.conflicts if name in parts] + going.bystanders, insist=insist)
        self._put(self._rdma())
        for path, text in saved["settings"].items():
            if text is not None and self.host.read(path) not in (None, text):
                write_atomic(path, text)
        self._prove(going, saved)
        if reload and saved["swap"] and not reasons:
            # The services on the cards' side start later, once the cards are up.
            others = [unit for unit in saved["running"]["services"] if unit.partition(".")[0] not in catalog.SERVICES]
            reasons = live.start(self.shell, {**saved["running"], "services": others}, ["ib_core"])
        return reasons

    def _prove(self, going: Removal, saved: rollback.Notes) -> None:
        unmet = self.manager.unmet(going.kept)
        if unmet:
            raise Failure(f"A kept package cannot do with MPSS's: {unmet}.")
        kernels.index(self.shell, [self.kernel])
        mic = Tree(self.host, self.kernel).module("mic")
        if mic is None or (mic.vermagic or self.kernel).split()[0] != self.kernel:
            raise Failure(f"The install left no working modules: kernel {self.kernel} has no mic.")
        if self.options["activate"] and boot.signatures_enforced(self.host) and not mic.signed:
            raise Failure("The install left no working modules: mic is not signed, and Secure Boot is on.")
        if saved["swap"]:
            needed = [*catalog.DRIVER_MODULES, *self.options["drivers"]]
            kernels.prove(self.host, self.kernel, "ofed", needed, "The install left no working modules")
            live.set_boot_services(self.shell, saved["running"])
            kernels.refresh_initramfs(self.shell, [self.kernel])

    def _remember(self, on_trial: bool) -> None:
        installed = self.manager.installed()
        names = {package.name for package in self._wanted()}
        names.update(name for name in installed if catalog.per_kernel(name)[0] in self.families)
        packages = {name: installed[name] for name in sorted(names) if name in installed}
        identity, version = self.options["identity"], self.media.version
        state.update(identity=identity, version=version, packages=packages, pending=None, trial=on_trial)
