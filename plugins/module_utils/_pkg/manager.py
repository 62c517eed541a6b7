# SPDX-License-Identifier: GPL-3.0-or-later
"""What a transaction asks of a package manager. No service starts or stops, and no kernel comes."""

import abc
import fnmatch
from typing import Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence, Set

from .._system.commands import must, tail
from .._system.errors import Failure
from .._system.shell import Done, Shell
from .._typing import NotRequired, TypedDict
from . import distribution, locks

ENVIRONMENT = distribution.ENVIRONMENT
# A solver would bring a whole kernel to satisfy a kmod or dkms, and the host would boot it next.
NO_KERNEL = "--exclude=kernel,kernel-core,kernel-*-core,kernel-rt,kernel-64k,kernel-debug,kernel-uek"
Installed = Dict[str, List[str]]


class Copy(TypedDict):
    """An installed package, packed again. `edited` says of each edited file of an RPM whether it exists."""

    name: str
    files: List[str]
    automatic: NotRequired[bool]
    edited: NotRequired[Dict[str, bool]]


class Removal(NamedTuple):
    """`conflicts` are the old stack's. `kept` need it, but will do with the new one."""

    conflicts: List[str]
    bystanders: List[str]
    kept: List[str]

    def require_consent(self, allowed: Sequence[str]) -> None:
        unwelcome = [name for name in self.bystanders if not any(fnmatch.fnmatch(name, each) for each in allowed)]
        if unwelcome:
            raise Failure(
                f"Other packages would be removed too: {', '.join(unwelcome)}. They need the old stack, or the new one "
                "replaces them, or its installer mistakes them for its own by their names. List them in "
                "ofed_remove_bystanders to let them go, or in ofed_keep_packages if the new stack's libraries will do "
                "for them."
            )


class Manager(abc.ABC):
    form = ""

    def __init__(self, program: str, shell: Shell) -> None:
        self.program = program
        self.shell = shell
        self.options = [NO_KERNEL] if program in ("dnf", "yum") else []

    def _ask(self, *argv: str) -> str:
        return must(argv, 600)

    def wait(self) -> None:
        """Until no other program is changing packages."""
        locks.wait(self.program)

    def _attempt(self, argv: Sequence[str], env: Optional[Mapping[str, str]] = None) -> Done:
        return locks.patiently(self.program, lambda: self.shell.run(argv, dict(ENVIRONMENT, **(env or {}))))

    def _change(self, argv: Sequence[str], env: Optional[Mapping[str, str]] = None) -> None:
        done = self._attempt(argv, env)
        if done.rc != 0:
            raise self.shell.failure(argv[0], done)

    def install(self, names: Sequence[str]) -> None:
        """From the host's own repositories."""
        if names:
            self.shell.note("install " + " ".join(names))
            distribution.install(self.program, list(names), self.options)

    def essential(self) -> Set[str]:
        """What the distribution marks as never to be removed."""
        return set()

    def kernel_needs(self, paths: Sequence[str]) -> List[str]:
        """What these package files ask of a kernel, and no installed one gives."""
        return []

    def _unavailable(self, said: str) -> Failure:
        return Failure(
            "The host's repositories lack what the new stack needs, or cannot be reached. The stack was not changed. "
            "Give the host a repository of its distribution, and run again.\n" + tail(said, 12)
        )

    @abc.abstractmethod
    def fetch(self, names: Sequence[str], leaving: Sequence[str]) -> None:
        """Download the distribution's builds of these, to be installed once the `leaving` packages are gone."""

    @abc.abstractmethod
    def fetch_needs(self, paths: Sequence[str], leaving: Sequence[str]) -> None:
        """The same for what these package files need."""

    @abc.abstractmethod
    def installed(self) -> Installed:
        """Name to versions, with what is only half installed."""

    @abc.abstractmethod
    def dependents(self, names: Iterable[str], spared: Iterable[str] = ()) -> Set[str]:
        """All that would be broken without these. The search does not go on through a spared package."""

    @abc.abstractmethod
    def size(self, names: Iterable[str]) -> int:
        """Bytes on disk."""

    @abc.abstractmethod
    def remove(self, names: Sequence[str], purge: Sequence[str] = (), insist: bool = False) -> None:
        """Every copy, in one transaction. `insist` goes on past a package's failing script."""

    @abc.abstractmethod
    def install_files(self, paths: Sequence[str], env: Optional[Mapping[str, str]] = None) -> None:
        """Files that the caller has verified, with what they need from the host's repositories."""

    @abc.abstractmethod
    def displaced_by(self, paths: Sequence[str]) -> Set[str]:
        """The installed packages that these files conflict with or make obsolete."""

    @abc.abstractmethod
    def edited(self, names: Iterable[str]) -> Dict[str, str]:
        """The configuration files of these packages that have been changed, each with its package."""

    @abc.abstractmethod
    def contents(self, path: str) -> List[str]:
        """The paths in a package file."""

    @abc.abstractmethod
    def name_of(self, path: str) -> str:
        """A package's name, from its file name."""

    @abc.abstractmethod
    def repack(self, names: Sequence[str], directory: str) -> Dict[str, Copy]:
        """Copy installed packages into `directory`. For each name, the record that `put_back` takes."""

    @abc.abstractmethod
    def put_back(self, records: Sequence[Copy], directory: str) -> None:
        """Install such copies, with no repository."""

    @abc.abstractmethod
    def unmet(self, names: Sequence[str]) -> Optional[str]:
        """What these installed packages need and lack."""
