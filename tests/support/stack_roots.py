# SPDX-License-Identifier: GPL-3.0-or-later
"""The real dpkg and rpm on a scratch directory, behind the collection's package managers."""

import os
import shutil
from types import SimpleNamespace

from ansible_collections.ibstack.infiniband.plugins.module_utils._ofed.orders import DEFAULTS
from ansible_collections.ibstack.infiniband.plugins.module_utils._pkg import deb, deb_repack, locks, rpm
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.host import Host
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.shell import Shell

from tests.standins import packages


class Root:
    """Only the database is set apart, so a package's files must lie under `directory`."""

    def __init__(self, kind, directory, patch):
        self.kind, self.directory = kind, directory
        database = directory / "db"
        admin = f"--admindir={database}"
        options = {"dpkg": f"{admin} --log=/dev/null", "dpkg-query": admin, "rpm": f"--dbpath {database}"}
        programs = {name: f'#!/bin/sh\nexec {shutil.which(name)} {words} "$@"\n' for name, words in options.items()}
        packages.write_tree(directory / "bin", programs)
        packages.write_tree(database, {"status": "", "info/format": "1\n"})
        (database / "updates").mkdir()
        patch.setenv("PATH", f"{directory}/bin:{os.environ['PATH']}")
        patch.setattr(locks, "DPKG", [f"{database}/lock-frontend", f"{database}/lock"])
        patch.setattr(deb_repack, "INFO", f"{database}/info/")
        shell = Shell(str(directory / "log/ofed.log"))
        self.manager = deb.Deb("apt", shell) if kind == "deb" else rpm.Rpm("dnf", shell)
        self.lock = database / ("lock-frontend" if kind == "deb" else ".rpm.lock")

    def build(self, *contents):
        return [str(path) for path in packages.build(self.kind, contents, self.directory / "built")]

    def install(self, *contents):
        packages.call(*(["dpkg", "-i"] if self.kind == "deb" else ["rpm", "-i", "--nodeps"]), *self.build(*contents))

    def job(self, kernel="5.14.0-1.el9.x86_64", **options):
        work = self.directory / "work"
        return SimpleNamespace(
            manager=self.manager,
            shell=self.manager.shell,
            host=Host(),
            kernel=kernel,
            options={**DEFAULTS, **options},
            work=str(work),
            build=str(work / "build"),
            passed_on=None,
            notices=[],
        )
