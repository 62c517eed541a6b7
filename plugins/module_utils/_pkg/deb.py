# SPDX-License-Identifier: GPL-3.0-or-later
"""dpkg and apt."""

import os
import re
import tempfile
from typing import Dict, Iterable, List, Mapping, Optional, Sequence, Set

from .._system.commands import run
from .._system.host import Host
from . import deb_repack, distribution
from .control import RELATION, relations, stanzas
from .manager import ENVIRONMENT, Copy, Installed, Manager

STATUS = "/var/lib/dpkg/status"
INSTALL_FILES = [*distribution.INSTALL["apt"], "--allow-downgrades", "-o", "APT::Sandbox::User=root"]


class Deb(Manager):
    form = "deb"

    def _present(self) -> List[Dict[str, str]]:
        # dpkg-query also reads the journal that an interrupted dpkg leaves.
        fields = ("Package", "Version", "Status", "Depends", "Pre-Depends", "Provides", "Installed-Size")
        form = "".join(f"{field}: ${{{field}}}\\n" for field in fields) + "Copy: ${binary:Package}\\n\\n"
        found = stanzas(self._ask("dpkg-query", "--show", "--showformat", form))
        return [item for item in found if item["Status"].split()[-1] not in ("not-installed", "config-files")]

    def _copies(self, names: Iterable[str]) -> List[Dict[str, str]]:
        wanted = set(names)
        return [item for item in self._present() if item["Package"] in wanted]

    def installed(self) -> Installed:
        found: Installed = {}
        for item in self._present():
            found.setdefault(item["Package"], []).append(item["Version"])
        return found

    def essential(self) -> Set[str]:
        rows = self._ask("dpkg-query", "--show", "--showformat", "${Package} ${Essential} ${Protected}\\n")
        return {words[0] for words in map(str.split, rows.splitlines()) if "yes" in words[1:]}

    def fetch(self, names: Sequence[str], leaving: Sequence[str]) -> None:
        """apt plans against a copy of dpkg's database without the leaving packages, and fills its usual cache."""
        gone = {"Package: " + name for name in leaving}
        staying = [text for text in (Host().read(STATUS) or "").split("\n\n") if gone.isdisjoint(text.splitlines())]
        with tempfile.TemporaryDirectory() as directory:
            with open(directory + "/status", "wb") as stream:
                stream.write("\n\n".join(staying).encode("utf-8") + b"\n")
            pretend = ["-o", f"Dir::State::status={directory}/status", "-o", "Dir::Cache::pkgcache="]
            command = [*INSTALL_FILES, *pretend, "--download-only", *names]
            done = self._attempt(command)
            if done.rc != 0:
                self.shell.run([*distribution.APT, "update"], ENVIRONMENT)
                done = self._attempt(command)
        if done.rc != 0:
            raise self._unavailable(done.out)

    def fetch_needs(self, paths: Sequence[str], leaving: Sequence[str]) -> None:
        self.fetch(paths, leaving)

    def dependents(self, names: Iterable[str], spared: Iterable[str] = ()) -> Set[str]:
        return broken_without(self._present(), set(names), set(spared))

    def size(self, names: Iterable[str]) -> int:
        return sum(int(item["Installed-Size"] or 0) * 1024 for item in self._copies(names))

    def remove(self, names: Sequence[str], purge: Sequence[str] = (), insist: bool = False) -> None:
        self.wait()
        copies = self._copies(names)
        if not copies:
            return
        force = ["dpkg", "--force-depends", "--force-remove-reinstreq"]
        command = [*force, "--remove", *(item["Copy"] for item in copies)]
        if insist and self._attempt(command).rc != 0:
            for item in self._copies(names):
                for script in Host().glob(f"{deb_repack.INFO}{item['Copy']}.p*rm"):
                    os.unlink(script)
        self._change(command)
        # A vendor's init scripts and modprobe rules are conffiles, and would act on the next stack.
        purged = [item["Copy"] for item in copies if item["Package"] in purge]
        if purged:
            (self._attempt if insist else self._change)([*force, "--purge", *purged])

    def install_files(self, paths: Sequence[str], env: Optional[Mapping[str, str]] = None) -> None:
        command = [*INSTALL_FILES, *paths]
        if self._attempt([*command, "--download-only"]).rc != 0:
            self.shell.run([*distribution.APT, "update"], ENVIRONMENT)
        self._change(command, env)

    def displaced_by(self, paths: Sequence[str]) -> Set[str]:
        form = "--showformat=${Conflicts},${Breaks},"
        said = "".join(self._ask("dpkg-deb", "--show", form, path) for path in paths)
        unwanted = [match.groups() for match in (RELATION.match(part.strip()) for part in said.split(",")) if match]
        found = set()
        for item in self._present():
            provided = [need[0][0] for need in relations(item["Provides"])]
            for name, sign, limit in unwanted:
                if name == item["Package"] and sign:
                    hit = run(["dpkg", "--compare-versions", item["Version"], sign, limit]).rc == 0
                else:
                    hit = not sign and name in (item["Package"], *provided)
                found.update([item["Package"]] * hit)
        return found

    def edited(self, names: Iterable[str]) -> Dict[str, str]:
        found = {}
        for item in self._copies(names):
            listed = self._ask("dpkg-query", "--show", "--showformat", "${Conffiles}", item["Copy"])
            for path, shipped in re.findall(r"^ (/.*) ([0-9a-f]{32})\b", listed, re.M):
                # md5sum still works where FIPS mode takes MD5 from Python.
                if os.path.isfile(path) and shipped not in run(["md5sum", path]).out:
                    found[path] = item["Package"]
        return found

    def contents(self, path: str) -> List[str]:
        return re.findall(r"^\S+ \S+ +\d+ \S+ \S+ \.(/.*?)(?: -> .*)?$", self._ask("dpkg-deb", "-c", path), re.M)

    def name_of(self, path: str) -> str:
        return os.path.basename(path).partition("_")[0]

    def repack(self, names: Sequence[str], directory: str) -> Dict[str, Copy]:
        automatic = self._ask("apt-mark", "showauto").split()
        records: Dict[str, Copy] = {}
        for item in self._copies(names):
            name, file = item["Package"], item["Copy"].replace(":", "_") + ".deb"
            deb_repack.repack(item["Copy"], os.path.join(directory, file))
            records.setdefault(name, {"name": name, "files": [], "automatic": name in automatic})["files"].append(file)
        return records

    def put_back(self, records: Sequence[Copy], directory: str) -> None:
        paths = [os.path.join(directory, file) for record in records for file in record["files"]]
        if paths:
            force = "--force-depends,confnew,confmiss,overwrite"
            self._change(["dpkg", force, "--install", *paths])
        automatic = [record["name"] for record in records if record["automatic"]]
        if automatic:
            self.shell.run(["apt-mark", "auto", *automatic])

    def unmet(self, names: Sequence[str]) -> Optional[str]:
        if not names:
            return None
        self.wait()
        lines = self.shell.run(["apt-get", "check"], ENVIRONMENT).out.splitlines()
        return next((line.strip() for line in lines if line.split(" : ")[0].strip() in names), None)


def broken_without(present: Sequence[Mapping[str, str]], names: Set[str], spared: Set[str]) -> Set[str]:
    """Debian packages with a dependency that only `names`, or others so broken, fulfil."""
    providers: Dict[str, Set[str]] = {}
    for item in present:
        for name in [item["Package"], *(need[0][0] for need in relations(item.get("Provides", "")))]:
            providers.setdefault(name, set()).add(item["Package"])
    needs = [
        (item["Package"], {provider for name, _exact in need for provider in providers.get(name, ())})
        for item in present
        for need in relations(item.get("Pre-Depends", "") + "," + item.get("Depends", ""))
    ]
    gone = set(names)
    while True:
        more = {name for name, met_by in needs if met_by and met_by <= gone} - gone - spared
        if not more:
            return gone - names
        gone |= more
