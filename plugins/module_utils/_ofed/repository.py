# SPDX-License-Identifier: GPL-3.0-or-later
"""Read a vendor's flat apt or yum repository, and fetch what a meta package needs from it.

The repository is never added to the host's own configuration: there, its high version numbers would let any
later upgrade swap the libraries.
"""

import bz2
import gzip
import http.client
import lzma
import os
import re
import shutil
import subprocess
import tempfile
import urllib.parse
import urllib.request
import zlib
from typing import Callable, Dict, List, NamedTuple, Optional, Sequence, Set, Tuple
from xml.etree import ElementTree

from .._pkg import archive, signatures
from .._pkg.control import Need, order, relations, stanzas
from .._system.commands import which
from .._system.errors import Failure
from .releases import same_release


class Package(NamedTuple):
    name: str
    version: str
    location: str
    checksum: str
    provides: List[str]
    needs: List[Need]


COMMON = "{http://linux.duke.edu/metadata/common}"
REPO = "{http://linux.duke.edu/metadata/repo}"
RPM = "{http://linux.duke.edu/metadata/rpm}"


class Repository:
    """`base` is a URL or a directory. `keys` are files of public keys; None checks no signature."""

    def __init__(self, base: str, form: str, architectures: Optional[Sequence[str]], keys: Optional[List[str]]) -> None:
        self.base = base.rstrip("/")
        self.form = form
        self.keys = keys
        self.shown = re.sub(r"//[^/]*@", "//", self.base)
        self.architectures: Set[str] = set()
        self.packages = self._apt(architectures) if form == "deb" else self._yum(architectures)

    def _copy(self, name: str, target: str, base: Optional[str] = None) -> None:
        base = base or self.base
        if "://" not in base:
            shutil.copyfile(os.path.join(base, name), target)
            return
        url = urllib.parse.urlsplit(base + "/" + urllib.parse.quote(os.path.normpath(name)))
        plain = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
        passwords = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        if url.username:
            user, password = (urllib.parse.unquote(part or "") for part in (url.username, url.password))
            passwords.add_password(None, plain, user, password)
        opener = urllib.request.build_opener(urllib.request.HTTPBasicAuthHandler(passwords))
        with opener.open(plain, timeout=120) as source, open(target, "wb") as stream:
            shutil.copyfileobj(source, stream)

    def _first(self, *names: str) -> Tuple[str, bytes]:
        reasons = []
        for name in names:
            with tempfile.NamedTemporaryFile() as scratch:
                try:
                    self._copy(name, scratch.name)
                    return name, scratch.read()
                except (OSError, http.client.HTTPException) as error:
                    reasons.append(str(error))
        raise Failure(
            f"Cannot read {names[0]} of the repository {self.shown}: {reasons[0]}. ofed_repository is the "
            f"directory that holds {'Packages' if self.form == 'deb' else 'repodata/'}."
        )

    def _apt(self, architectures: Optional[Sequence[str]]) -> List[Package]:
        name, data = self._first("Packages", "Packages.gz", "Packages.xz", "Packages.bz2")
        if self.keys is not None:
            signatures.check_index(self._release(self.keys), name, data, self.shown)
        found = []
        for fields in stanzas(_expand(name, data).decode("utf-8", "replace")):
            self.architectures.add(fields.get("Architecture", "all"))
            if architectures and fields.get("Architecture", "all") not in architectures:
                continue
            needs = relations(fields.get("Pre-Depends", "") + "," + fields.get("Depends", ""))
            provides = [need[0][0] for need in relations(fields.get("Provides", ""))]
            checksum = "sha256:" + fields.get("SHA256", "")
            found.append(Package(fields["Package"], fields["Version"], fields["Filename"], checksum, provides, needs))
        return found

    def _release(self, keys: List[str]) -> str:
        try:
            name, signature = self._first("InRelease", "Release.gpg")
        except Failure:
            raise signatures.refusal(self.shown, "it has neither InRelease nor Release.gpg") from None
        return signatures.signed_text(
            signature, None if name == "InRelease" else self._first("Release")[1], keys, self.shown
        )

    def _yum(self, architectures: Optional[Sequence[str]]) -> List[Package]:
        try:
            index = ElementTree.fromstring(self._first("repodata/repomd.xml")[1])
            name = next(e.attrib["href"] for e in index.findall(REPO + "data[@type='primary']/" + REPO + "location"))
            primary = ElementTree.fromstring(_expand(*self._first(name)))
        except (ElementTree.ParseError, StopIteration) as error:
            raise Failure(f"Cannot read repodata of the repository {self.shown}: {error}.") from None
        found = []
        for item in primary:
            self.architectures.add(item.findtext(COMMON + "arch", "noarch"))
            if not architectures or item.findtext(COMMON + "arch") in architectures:
                found.append(_rpm_package(item))
        return found

    def named(self, name: str, version: Optional[str] = None) -> Optional[Package]:
        """The newest package of a name, within a release if one is given."""
        fitting = [p for p in self.packages if p.name == name and (not version or same_release(version, p.version))]
        return max(fitting, key=lambda package: order(package.version)) if fitting else None

    def fetch(self, packages: Sequence[Package], directory: str) -> List[str]:
        """A deb is vouched for by the signed index, and an rpm by its own signature."""
        paths = [self._fetch(package, directory) for package in packages]
        if self.form == "rpm" and self.keys is not None:
            signatures.check_rpms(paths, self.keys)
        return paths

    def _fetch(self, package: Package, directory: str) -> str:
        target = os.path.join(directory, os.path.basename(package.location))
        os.makedirs(directory, exist_ok=True)
        # With a suite such as main/, the index lies one level below the directory that its file names start from.
        above = self.base.rpartition("/")[0]
        reasons = []
        for base in [self.base] + [above] * (self.form == "deb" and not above.endswith(":/")):
            try:
                self._copy(package.location, target, base)
            except (OSError, http.client.HTTPException) as error:
                reasons.append(error)
                continue
            archive.verify(target, package.checksum, "the repository's index")
            return target
        raise Failure(f"Cannot fetch {package.location} from {self.shown}: {reasons[0]}.")


def _rpm_package(item: ElementTree.Element) -> Package:
    def version(attributes: Dict[str, str]) -> str:
        return "-".join(filter(None, [attributes.get("ver"), attributes.get("rel")]))

    def entries(tag: str) -> List[Dict[str, str]]:
        return [entry.attrib for entry in item.findall(f"{COMMON}format/{RPM}{tag}/{RPM}entry")]

    parts = {child.tag.replace(COMMON, ""): child for child in item}
    algorithm = parts["checksum"].attrib["type"]
    return Package(
        parts["name"].text or "",
        version(parts["version"].attrib),
        parts["location"].attrib["href"],
        f"{'sha1' if algorithm == 'sha' else algorithm}:{parts['checksum'].text}",
        [entry["name"] for entry in entries("provides")] + [e.text or "" for e in item.iter(COMMON + "file")],
        [[(e["name"], version(e) if e.get("flags") == "EQ" else None)] for e in entries("requires")],
    )


def _expand(name: str, data: bytes) -> bytes:
    readers: Dict[str, Callable[[bytes], bytes]] = {
        ".gz": gzip.decompress,
        ".xz": lzma.decompress,
        ".bz2": bz2.decompress,
        ".zst": lambda packed: subprocess.check_output([which("zstd") or "zstd", "-dc"], input=packed),
    }
    try:
        return readers.get(os.path.splitext(name)[1], bytes)(data)
    except (OSError, EOFError, ValueError, lzma.LZMAError, zlib.error, subprocess.CalledProcessError) as error:
        raise Failure(f"Cannot read {name} of the repository: {error}.") from None


def closure(wanted: Sequence[Package], offers: Sequence[Sequence[Package]]) -> List[Package]:
    """`wanted` and all that it needs from `offers`, of which the earlier is preferred.

    A need that no offer meets is left to the distribution.
    """
    chosen = {package.name: package for package in wanted}
    queue = list(wanted)
    while queue:
        for need in queue.pop(0).needs:
            if not any(name in chosen or any(name in p.provides for p in chosen.values()) for name, _exact in need):
                package = _provider(need, offers)
                if package and package.name not in chosen:
                    chosen[package.name] = package
                    queue.append(package)
    return sorted(chosen.values())


def _provider(need: Need, offers: Sequence[Sequence[Package]]) -> Optional[Package]:
    for offer in offers:
        for name, exact in need:
            fitting = [p for p in offer if p.name == name and (not exact or same_release(exact, p.version))]
            fitting = fitting or [p for p in offer if p.name != name and name in p.provides]
            if fitting:
                shortest = min((p.name for p in fitting), key=lambda text: (len(text), text))
                return max((p for p in fitting if p.name == shortest), key=lambda p: order(p.version))
    return None
