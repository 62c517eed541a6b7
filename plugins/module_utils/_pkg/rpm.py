# SPDX-License-Identifier: GPL-3.0-or-later
"""rpm, with dnf, yum or zypper."""

import os
import re
from typing import Dict, Iterable, List, Mapping, Optional, Sequence, Set

from .._system.commands import run
from .._system.files import copy_file, remove
from .._system.shell import Done
from . import distribution, rpm_repack
from .control import order
from .manager import ENVIRONMENT, Copy, Installed, Manager

UPGRADE = ["rpm", "--upgrade", "--oldpackage", "--replacepkgs", "--nosignature"]
NOT_FETCHED = re.compile(r"Error downloading packages|from local repository|No such file")
OF_A_KERNEL = re.compile(r"(kernel|ksym)\(|kernel(-default|-rt|-64k)?(-modules)?(-core)?(-uname-r)?( |$)")


class Rpm(Manager):
    form = "rpm"

    def _present(self) -> List[List[str]]:
        form = "%{NAME} %{VERSION}-%{RELEASE} %{ARCH} %{SIZE}\\n"
        rows = [line.split() for line in self._ask("rpm", "-qa", "--qf", form).splitlines()]
        return [row for row in rows if row[0] != "gpg-pubkey"]

    def installed(self) -> Installed:
        found: Installed = {}
        for name, version, _architecture, _size in sorted(self._present()):
            found.setdefault(name, []).append(version)
        return found

    def dependents(self, names: Iterable[str], spared: Iterable[str] = ()) -> Set[str]:
        start = set(names)
        gone = start & set(self.installed())
        while gone:
            answer = run(["rpm", "--erase", "--test", "--allmatches", *sorted(gone)], 600)
            needy = re.findall(r" is needed by (?:\(installed\) )?(\S+)$", answer.err, re.M)
            more = {copy.rsplit("-", 2)[0] for copy in needy} - gone - set(spared)
            if not more:
                break
            gone |= more
        return gone - start

    def size(self, names: Iterable[str]) -> int:
        wanted = set(names)
        return sum(int(row[3]) for row in self._present() if row[0] in wanted)

    def remove(self, names: Sequence[str], purge: Sequence[str] = (), insist: bool = False) -> None:
        command = ["rpm", "--erase", "--allmatches", "--nodeps"]
        present = sorted(set(names) & set(self.installed()))
        if present and insist:
            self._attempt(command + present)
            command.append("--noscripts")
            present = sorted(set(names) & set(self.installed()))
        if present:
            self._change(command + present)

    def install_files(self, paths: Sequence[str], env: Optional[Mapping[str, str]] = None) -> None:
        # The signer's key is not in the host's keyring; packages from the host's repositories are checked as ever.
        command = [*distribution.INSTALL[self.program], *self.options, "--setopt=localpkg_gpgcheck=0", *paths]
        if self.program == "zypper":
            # zypper can only skip the check for all packages, so it gets the dependencies and rpm the files.
            command = [*UPGRADE, *paths]
            self.install([need for need in self._needs(paths) if not OF_A_KERNEL.match(need)])
        self._change(command, env)

    def _download(self, *words: str) -> Done:
        only = "--download-only" if self.program == "zypper" else "--downloadonly"
        done = self.shell.run([*distribution.INSTALL[self.program], *self.options, only, *words], ENVIRONMENT)
        # yum leaves with these words, and not by its usual way.
        ended = (
            done.rc in distribution.ZYPPER_DONE if self.program == "zypper" else '"Download Only" specified' in done.out
        )
        return Done(0, done.out) if ended else done

    def fetch(self, names: Sequence[str], leaving: Sequence[str]) -> None:
        """The solver still sees the old stack, so a conflict that it finds is no reason to refuse."""
        if not names:
            return
        if self.program == "zypper":
            done = self._download("--force", "--force-resolution", *names)
            failed = "not available in your repositories" in done.out or (done.rc != 0 and "Problem:" not in done.out)
        else:
            done = self._download(*["--allowerasing"] * (self.program == "dnf"), *self._offered(names))
            failed = done.rc != 0 and bool(NOT_FETCHED.search(done.out))
        if failed:
            raise self._unavailable(done.out)

    def _offered(self, names: Sequence[str]) -> List[str]:
        """Each name with its newest version in the repositories, which may be older than the vendor's."""
        done = self.shell.run([self.program, "-y", "-q", "--showduplicates", "list", *names], ENVIRONMENT)
        there = done.out.partition("Available Packages")[2]
        rows = re.findall(r"^(\S+)\.\w+\s+(\S*\d\S*-\S+)\s", there, re.M)
        newest = dict(sorted(rows, key=lambda row: order(row[1])))
        lacking = [name for name in names if name not in newest]
        if lacking:
            raise self._unavailable(f"{done.out if done.rc else ''}\nNot found: {', '.join(lacking)}.")
        return [name + "-" + newest[name] for name in names]

    def _needs(self, paths: Sequence[str]) -> List[str]:
        said = self._attempt([*UPGRADE, "--test", *paths]).out
        return sorted(set(re.findall(r"^\s+(\S.*) is needed by (?!\(installed\))", said, re.M)))

    def kernel_needs(self, paths: Sequence[str]) -> List[str]:
        return list(filter(OF_A_KERNEL.match, self._needs(paths)))

    def fetch_needs(self, paths: Sequence[str], leaving: Sequence[str]) -> None:
        # Modules that need another kernel have been refused, or will be rebuilt.
        needs = [need for need in self._needs(paths) if not OF_A_KERNEL.match(need)]
        done = self._download(*needs) if needs else None
        if done and done.rc != 0:
            raise self._unavailable(done.out)

    def displaced_by(self, paths: Sequence[str]) -> Set[str]:
        installed, found = self.installed(), set()
        for option in ("--conflicts", "--obsoletes"):
            for name, *limit in map(str.split, self._ask("rpm", "-qp", "--nosignature", option, *paths).splitlines()):
                if any(not limit or _within(version, *limit) for version in installed.get(name, ())):
                    found.add(name)
        return found

    def edited(self, names: Iterable[str]) -> Dict[str, str]:
        found = {}
        for name in sorted(set(names) & set(self.installed())):
            said = run(["rpm", "--verify", "--nodeps", "--noscripts", name], 600).out
            found.update(dict.fromkeys(re.findall(r"^..5\S* +c (/.*)$", said, re.M), name))
        return found

    def contents(self, path: str) -> List[str]:
        return self._ask("rpm", "-qpl", "--nosignature", path).splitlines()

    def name_of(self, path: str) -> str:
        return os.path.basename(path).rsplit("-", 2)[0]

    def repack(self, names: Sequence[str], directory: str) -> Dict[str, Copy]:
        records: Dict[str, Copy] = {}
        for name, version, architecture, _size in self._present():
            if name in names:
                copy = f"{name}-{version}.{architecture}"
                rpm_repack.repack(copy, os.path.join(directory, copy + ".rpm"))
                record = records.setdefault(name, {"name": name, "files": [], "edited": {}})
                record["files"].append(copy + ".rpm")
                record["edited"].update(rpm_repack.differing(copy))
                for path in filter(record["edited"].get, record["edited"]):
                    copy_file(path, directory + "/edited" + path)
        return records

    def put_back(self, records: Sequence[Copy], directory: str) -> None:
        paths = [os.path.join(directory, file) for record in records for file in record["files"]]
        if not paths:
            return
        unchecked = ["--nodeps", "--nodigest", "--nofiledigest", "--nosignature", "--define", "_pkgverify_level none"]
        command = ["rpm", "--install", "--force", *unchecked, *paths]
        edited = {path: exists for record in records for path, exists in record["edited"].items()}
        self._change(command)
        for path, exists in edited.items():
            remove(path)
            if exists:
                copy_file(directory + "/edited" + path, path)

    def unmet(self, names: Sequence[str]) -> Optional[str]:
        answer = run(["rpm", "--verify", "--nofiles", "--noscripts", *names], 600) if names else None
        return " ".join(answer.out.split()) if answer and answer.rc != 0 else None


def _within(version: str, signs: str, limit: str) -> bool:
    """A limit with no release takes in every release."""
    own = order(version if "-" in limit else version.rpartition("-")[0])
    other = order(limit.rpartition(":")[2])
    return ("<" if own < other else ">" if own > other else "=") in signs
