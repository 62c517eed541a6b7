# SPDX-License-Identifier: GPL-3.0-or-later
"""Make a .deb again from an installed package, with its files as they are now."""

import io
import os
import re
import shutil
import tarfile
import tempfile
from typing import IO, Dict, List, Tuple

from .._system.commands import run
from .._system.errors import Failure

INFO = "/var/lib/dpkg/info/"
CONTROL_FILES = ("preinst", "postinst", "prerm", "postrm", "config", "templates", "triggers", "shlibs", "symbols")
DATABASE_FIELDS = re.compile(r"^(Status|Conffiles|Config-Version|Triggers-\w+):.*\n( .*\n)*", re.M)
DIVERSION = re.compile(r"^(?:diverted by \S+|locally diverted) to: (.*)$")


def repack(package: str, target: str) -> None:
    """`package` is spelt as dpkg's ${binary:Package}, with the architecture where dpkg adds it."""
    stanza = _query("--status", package).rstrip("\n") + "\n"
    paths = _paths(package)
    present = {name for name, _source in paths}
    texts = {"control": DATABASE_FIELDS.sub("", stanza)}
    conffiles = [path for path in re.findall(r"^ (/.*) (?:[0-9a-f]{32}|newconffile)$", stanza, re.M) if path in present]
    if conffiles:
        texts["conffiles"] = "\n".join(conffiles) + "\n"
    with open(target, "wb") as deb, tempfile.TemporaryFile(dir=os.path.dirname(target)) as data:
        deb.write(b"!<arch>\n")
        _member(deb, "debian-binary", io.BytesIO(b"2.0\n"))
        _member(deb, "control.tar.gz", _control(package, texts))
        _data(paths, data)
        _member(deb, "data.tar.gz", data)


def _query(option: str, package: str) -> str:
    answer = run(["dpkg-query", option, package])
    if answer.rc != 0:
        raise Failure(f"Cannot keep a copy of {package}: {answer.err.strip()}")
    return answer.out


def _paths(package: str) -> List[Tuple[str, str]]:
    """The name in the package and the place on disk of each file that still exists."""
    paths: List[Tuple[str, str]] = []
    for line in _query("--listfiles", package).splitlines():
        diverted = DIVERSION.match(line)
        if diverted:
            paths[-1] = (paths[-1][0], diverted.group(1))
        elif line.startswith("/") and line != "/.":
            paths.append((line, line))
    return [pair for pair in paths if os.path.lexists(pair[1])]


def _control(package: str, texts: Dict[str, str]) -> IO[bytes]:
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz", format=tarfile.GNU_FORMAT) as tar:
        for name, text in texts.items():
            entry = tarfile.TarInfo("./" + name)
            entry.size = len(text.encode())
            tar.addfile(entry, io.BytesIO(text.encode()))
        for name in CONTROL_FILES:
            if os.path.exists(INFO + package + "." + name):
                tar.add(INFO + package + "." + name, "./" + name)
    return stream


def _data(paths: List[Tuple[str, str]], stream: IO[bytes]) -> None:
    parents = {os.path.dirname(name) for name, _source in paths}
    with tarfile.open(fileobj=stream, mode="w:gz", compresslevel=1, format=tarfile.GNU_FORMAT) as tar:
        for name, source in paths:
            # With /usr merged, a package's directory /lib is a link on disk.
            tar.add(os.path.realpath(source) if name in parents else source, "." + name, recursive=False)


def _member(deb: IO[bytes], name: str, content: IO[bytes]) -> None:
    size = content.seek(0, os.SEEK_END)
    content.seek(0)
    deb.write(f"{name:<16}{0:<12}{0:<6}{0:<6}{100644:<8}{size:<10}`\n".encode())
    shutil.copyfileobj(content, deb)
    deb.write(b"\n" * (size % 2))
