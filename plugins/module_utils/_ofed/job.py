# SPDX-License-Identifier: GPL-3.0-or-later
"""One wanted stack on one host: the plan's orders, and what follows from them."""

import os
from typing import Dict, List, Optional

from .._facts import pci
from .._kmod import boot
from .._pkg import archive, choice
from .._stack import catalog, state
from .._system import release
from .._system.commands import which
from .._system.errors import Failure
from .._system.host import Host
from .._system.shell import Shell
from . import releases
from .orders import Orders


class Job:
    def __init__(self, options: Orders, build: Optional[str] = None, build_checksum: Optional[str] = None) -> None:
        self.options = options
        self.stack = options["stack"]
        self.host = Host()
        self.system = release.describe(self.host)
        self.shell = Shell(state.LOG, options["timeout"])
        self.manager = choice.manager(self.shell)
        self.adapters = pci.collect(self.host, {})[0] if options["activate"] else []
        self.work = os.path.join(state.WORK, options["identity"])
        # What one host builds and the others take.
        self.build = os.path.join(self.work, "build")
        self.passed_on, self.passed_on_checksum = build, build_checksum
        self.notices: List[str] = []

    @property
    def kernel(self) -> str:
        """The kernel that must have modules: the one asked for, else the next to boot, else the running one."""
        return str(self.options["kernel"] or boot.next_kernel(self.host) or self.system["kernel"])

    @property
    def modules(self) -> List[str]:
        return catalog.drivers(self.adapters) + catalog.modules(self.options["storage"])

    def headers(self, kernel: str) -> str:
        return f"/lib/modules/{kernel}/build"

    @property
    def can_build(self) -> bool:
        """A host that lacks the signing key can still take another's build."""
        return not self.options["signing_key"] or self.host.exists(self.options["signing_key"])

    def signing(self) -> Dict[str, str]:
        """The environment in which the vendors' builds sign their modules."""
        key, certificate = self.options["signing_key"], self.options["signing_certificate"]
        if not key or not certificate or not self.can_build:
            return {}
        return {"WITH_MOD_SIGN": "1", "MODULE_SIGN_PRIV_KEY": key, "MODULE_SIGN_PUB_KEY": certificate}

    def installing(self) -> Dict[str, str]:
        """The environment of the new stack's install, the only step that may flash."""
        return dict(self.signing(), RUN_FW_UPDATER="yes" if self.options["update_firmware"] else "no")

    def keys(self, on_media: List[str]) -> Optional[List[str]]:
        """The site's keys, else those on media whose checksum is known. None if no signature is to be checked."""
        if not self.options["verify_signatures"]:
            return None
        found = self.options["gpg_keys"] or on_media
        if not found:
            raise Failure("No key to check the packages with: the media hold none. Give one in ofed_gpg_keys.")
        if self.manager.form == "deb" and not which("gpgv"):
            self.manager.install(["gpgv"])
        return list(found)

    def unpack_source(self) -> str:
        source = self.options["source"] or ""
        archive.verify(source, self.options["checksum"] or "sha256:", "ofed_checksum")
        form = archive.kind(source)
        if form in ("deb", "rpm") and form != self.manager.form:
            raise Failure(f"Wrong distribution: ofed_source is a .{form} and this host has {self.manager.program}.")
        if form == "iso" and not archive.iso_reader():
            self.manager.install(["xorriso"])
        return archive.unpack(source, os.path.join(self.work, "media"))

    def require_fit(self, version: Optional[str], label: Optional[str], architecture: Optional[str]) -> None:
        """The refusals that the planner could make only from the file's name."""
        wrong = [releases.wrong_architecture(architecture, self.system)]
        if self.options["check_distribution"]:
            wrong.append(releases.wrong_distribution(label, self.system))
        faults = [fault + ". Give ofed_source the media for this host" for fault in wrong if fault]
        pinned = self.options["version"]
        if pinned and version and not releases.same_release(pinned, version):
            faults.append(f"Wrong version: the media hold {version}, and {pinned} is asked for")
        faults += map(str, releases.dropped_cards(self.stack, version, self.adapters))
        if self.options["connected_mode"] and releases.lacks_connected_mode(self.stack, version):
            faults.append(str(releases.no_connected_mode(self.stack, version)))
        if faults:
            raise Failure(". ".join(faults) + ".")

    def require_tools(self, names: List[str]) -> None:
        self.manager.install(sorted(set(names) - set(self.manager.installed())))

    def require_headers(self, kernel: str) -> None:
        lacking = self.get_headers(kernel)
        if lacking:
            raise Failure(lacking)

    def get_headers(self, kernel: str) -> Optional[str]:
        """Install them if need be. Gives the reason if there are none."""
        why = ""
        if not os.path.isdir(self.headers(kernel)):
            try:
                self.manager.install([catalog.headers_package(self.system["family"], kernel)])
            except Failure as error:
                why = " " + str(error)
        if os.path.isdir(self.headers(kernel)):
            return None
        return f"No modules can be built for kernel {kernel}: its headers ({self.headers(kernel)}) are missing.{why}"
