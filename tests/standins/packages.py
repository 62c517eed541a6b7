# SPDX-License-Identifier: GPL-3.0-or-later
"""Describe a package once; rpmbuild or dpkg-deb makes the real thing. Runs inside the stand-in installers too."""

import gzip
import hashlib
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from email.utils import formatdate
from pathlib import Path

SUMMARY = "Stand-in for tests; holds none of the vendor's code"


@dataclass(frozen=True)
class Link:
    target: str


@dataclass
class Package:
    """Relations are written as rpm does: "dapl = 2.0.34-1". A file that starts with #! is executable."""

    name: str
    version: str
    files: dict = field(default_factory=dict)
    requires: list = field(default_factory=list)
    provides: list = field(default_factory=list)
    conflicts: list = field(default_factory=list)
    obsoletes: list = field(default_factory=list)
    post: str = ""
    preun: str = ""
    postun: str = ""
    arch: str = "x86_64"
    vendor: str = "ibstack tests"


def call(*argv, **options):
    done = subprocess.run([str(word) for word in argv], capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, argv))} gave {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def write_tree(root, files):
    for name, content in files.items():
        path = Path(root, name.lstrip("/"))
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            path.symlink_to(content.target)
            continue
        data = content.encode() if isinstance(content, str) else content
        path.write_bytes(data)
        path.chmod(0o755 if data.startswith(b"#!") else 0o644)


def read_tree(root, prefix):
    """The files of a directory, as a package's `files` under another path."""
    return {
        f"{prefix}/{path.relative_to(root)}": path.read_bytes() for path in sorted(root.rglob("*")) if path.is_file()
    }


def _is_config(path):
    return path.startswith("/etc/") and path.endswith(".conf")


def spec_head(package):
    version, _, release = package.version.partition("-")
    lines = [
        "%global debug_package %{nil}",
        "%global __os_install_post %{nil}",
        f"Name: {package.name}\nVersion: {version}\nRelease: {release or 1}",
        f"Summary: {SUMMARY}\nLicense: GPL-3.0-or-later\nVendor: {package.vendor}\nAutoReqProv: no",
    ]
    for tag in ("requires", "provides", "conflicts", "obsoletes"):
        lines += [f"{tag.capitalize()}: {item}" for item in getattr(package, tag)]
    return "\n".join(lines) + "\n"


def rpm(package, directory):
    """Build the RPM into the directory and return its path."""
    with tempfile.TemporaryDirectory() as scratch:
        write_tree(f"{scratch}/tree", package.files)
        spec = spec_head(package) + f"%description\n{SUMMARY}\n"
        if package.files:
            spec += f"%install\ncp -a {scratch}/tree/. %{{buildroot}}/\n"
        for name in ("post", "preun", "postun"):
            if getattr(package, name):
                spec += f"%{name}\n{getattr(package, name).replace('%', '%%')}\n"
        spec += "%files\n" + "".join(f'{"%config(noreplace) " * _is_config(p)}"{p}"\n' for p in package.files)
        Path(scratch, "package.spec").write_text(spec)
        macros = {"_topdir": scratch, "_dbpath": f"{scratch}/db", "_binary_payload": "w1.gzdio"}
        defines = [f"--define={key} {value}" for key, value in macros.items()]
        defines += ["--define=__check_files %{nil}", "--define=_build_id_links none"]
        call(
            "rpmbuild", "-bb", "--nodeps", "--noclean", f"--target={package.arch}", *defines, f"{scratch}/package.spec"
        )
        (built,) = Path(scratch, "RPMS").rglob("*.rpm")
        Path(directory).mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(built, Path(directory, built.name)))


def deb(package, directory):
    """Build the deb into the directory and return its path."""
    arch = {"x86_64": "amd64", "noarch": "all", "aarch64": "arm64"}[package.arch]
    control = {"Package": package.name, "Version": package.version, "Architecture": arch}
    relations = {
        "Depends": package.requires,
        "Provides": package.provides,
        "Conflicts": package.conflicts + package.obsoletes,
        "Replaces": package.obsoletes,
    }
    for key, items in relations.items():
        if items:
            text = ", ".join(re.sub(r" ([<>=]+) (\S+)$", r" (\1 \2)", item) for item in items)
            control[key] = text.replace("(< ", "(<< ").replace("(> ", "(>> ")
    control.update({"Maintainer": f"{package.vendor} <tests@example.invalid>", "Description": SUMMARY})
    files = {**package.files, "DEBIAN/control": "".join(f"{key}: {value}\n" for key, value in control.items())}
    for name, script in (("postinst", package.post), ("prerm", package.preun), ("postrm", package.postun)):
        if script:
            files[f"DEBIAN/{name}"] = f"#!/bin/sh\nset -e\n{script}\n"
    if any(map(_is_config, package.files)):
        files["DEBIAN/conffiles"] = "".join(f"{path}\n" for path in package.files if _is_config(path))
    Path(directory).mkdir(parents=True, exist_ok=True)
    built = Path(directory, f"{package.name}_{package.version}_{arch}.deb")
    with tempfile.TemporaryDirectory() as scratch:
        write_tree(f"{scratch}/tree", files)
        call("dpkg-deb", "--root-owner-group", "-Zgzip", "-z1", "--build", f"{scratch}/tree", built)
    return built


def build(kind, packages, directory):
    """`kind` is "rpm" or "deb"."""
    return [{"rpm": rpm, "deb": deb}[kind](package, directory) for package in packages]


def index(kind, directory):
    """Make the directory a repository: repodata/ for rpm, a flat one for apt."""
    directory = Path(directory)
    if kind == "rpm":
        call("createrepo_c", "--quiet", "--no-database", "--workers=1", directory)
        return
    stanzas = [
        f"{call('dpkg-deb', '-f', path)}Filename: ./{path.relative_to(directory)}\nSize: {path.stat().st_size}\n"
        f"SHA256: {hashlib.sha256(path.read_bytes()).hexdigest()}\n\n"
        for path in sorted(directory.rglob("*.deb"))
    ]
    lists = {"Packages": "".join(stanzas).encode()}
    lists["Packages.gz"] = gzip.compress(lists["Packages"], mtime=0)
    sums = "".join(f" {hashlib.sha256(data).hexdigest()} {len(data)} {name}\n" for name, data in lists.items())
    write_tree(directory, {**lists, "Release": f"Date: {formatdate(1700000000, usegmt=True)}\nSHA256:\n{sums}"})
