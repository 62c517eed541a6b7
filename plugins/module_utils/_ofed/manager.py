# SPDX-License-Identifier: GPL-3.0-or-later
"""What a transaction asks of a package manager. No service starts and none stops."""

import abc
from typing import Any, Dict, Iterable, List, Mapping, Optional, Sequence, Set

from .. import _packages
from .._host import run
from .errors import Failure
from .shell import Shell, tail

ENVIRONMENT = _packages.ENVIRONMENT
Installed = Dict[str, List[str]]


class Manager(abc.ABC):
    form = ""

    def __init__(self, program: str, shell: Shell) -> None:
        self.program = program
        self.shell = shell

    def _ask(self, *argv: str) -> str:
        answer = run(argv, 600)
        if answer.rc != 0:
            raise Failure(f"{' '.join(argv[:2])} failed: {answer.err.strip()}")
        return answer.out

    def install(self, names: Sequence[str]) -> None:
        """From the host's own repositories."""
        if names:
            self.shell.note("install " + " ".join(names))
            try:
                _packages.install(self.program, list(names))
            except _packages.PackageError as error:
                raise Failure(str(error)) from None

    def essential(self) -> Set[str]:
        """What the distribution marks as never to be removed."""
        return set()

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
    def contents(self, path: str) -> List[str]:
        """The paths in a package file."""

    @abc.abstractmethod
    def name_of(self, path: str) -> str:
        """A package's name, from its file name."""

    @abc.abstractmethod
    def repack(self, names: Sequence[str], folder: str) -> Dict[str, Dict[str, Any]]:
        """Copy installed packages into `folder`. For each name, the record that `put_back` takes."""

    @abc.abstractmethod
    def put_back(self, records: Sequence[Mapping[str, Any]], folder: str) -> None:
        """Install such copies, with no repository."""

    @abc.abstractmethod
    def unmet(self, names: Sequence[str]) -> Optional[str]:
        """What these installed packages need and lack."""
