# SPDX-License-Identifier: GPL-3.0-or-later
"""What a transaction asks of a stack."""

import re
from typing import List, Optional, Sequence

from ..._pkg.manager import ENVIRONMENT
from ..._system.shell import Done
from ..._typing import TypedDict
from ..job import Job

BUILD_TOOLS = {"deb": ["gcc", "make"], "rpm": ["gcc", "make", "rpm-build"]}
SUGGESTION = re.compile(r"^(?:\x1b\[\d*m|\s)*(?:yum|dnf|zypper|apt-get) install (?:-y )?([\w .+-]+)", re.M)
# install.pl names one package a line, and adds the version if the installed one is too old.
REQUIRED = re.compile(r"^(?:\x1b\[\d*m)*([\w.+-]+?)(?:-\d+(?:\.\d+)+)? rpm is required to (?:build|install) ", re.M)


class Prepared(TypedDict, total=False):
    version: Optional[str]
    method: Optional[str]  # Where the modules come from: prebuilt, dkms or rebuild.
    names: List[str]  # The packages that may come.
    tools: List[str]  # Those to install first.
    dkms: List[List[str]]
    kernels: List[str]
    key: str  # Names the build, if one is needed.
    top: str
    files: List[str]
    helpers: List[str]
    base: Optional[str]
    keys: Optional[List[str]]


def prepared(
    version: Optional[str], method: Optional[str], names: Sequence[str], more: Optional[Prepared] = None
) -> Prepared:
    return {"version": version, "method": method, "names": sorted(set(names)), "tools": [], "dkms": [], **(more or {})}


def missing_packages(said: str) -> List[str]:
    suggested = [name for line in SUGGESTION.findall(said)[-1:] for name in line.split() if not name.startswith("-")]
    return suggested or sorted(set(REQUIRED.findall(said)))


class Stack:
    """As it stands, it installs nothing. Only `install` may touch the stack that is on the host."""

    # Patterns of other packages that cannot stay beside this stack.
    displaces: Sequence[str] = ()

    def __init__(self, job: Job) -> None:
        self.job = job

    @property
    def tools(self) -> List[str]:
        """What the other roles need and a vendor's profile may lack. The distribution's builds would mix stacks."""
        return ["perftest", "infiniband-diags"] + ["opensm"] * self.job.options["subnet_manager"]

    def prepare(self) -> Prepared:
        """Verify and unpack the media, and refuse what does not fit the host."""
        return prepared(None, None, [])

    def displaced(self, plan: Prepared) -> List[str]:
        """The installed packages that, by the media's own word, cannot stay during the install."""
        return []

    def fetch_needs(self, plan: Prepared, leaving: Sequence[str]) -> None:
        """Download what `install` will ask of the host's repositories once the `leaving` packages are gone."""

    def build(self, plan: Prepared) -> None:
        """Build into `job.build` what can be built beforehand. Not called on a host that takes another's build."""

    def check(self, plan: Prepared) -> None:
        """The last chance to refuse."""

    def install(self, plan: Prepared) -> None:
        """The old stack is gone when this is called."""

    def names(self, plan: Prepared) -> List[str]:
        """After `install`: the packages that may have come with the stack."""
        return list(plan["names"])

    def keep(self, plan: Prepared) -> None:
        """Copy into `job.build` what `install` has built."""

    def run_installer(self, argv: Sequence[str], cwd: Optional[str] = None) -> Done:
        """The vendors' scripts stop and name the packages that they lack. Install those and try once more."""
        env = dict(ENVIRONMENT, **self.job.installing())
        self.job.manager.wait()
        done = self.job.shell.run(argv, env, cwd)
        lacking = missing_packages(done.out) if done.rc != 0 else []
        if lacking:
            self.job.manager.install(lacking)
            done = self.job.shell.run(argv, env, cwd)
        return done
