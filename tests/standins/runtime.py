# SPDX-License-Identifier: GPL-3.0-or-later
"""What the stand-in programs share on a host: the log of calls, the tests' hooks, and its package manager.

A stand-in program is one executable zip archive of this directory, so it works wherever it is copied.
"""

import contextlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from importlib import resources
from pathlib import Path

CALLS = "/var/log/standin-calls.log"
HOOKS = "/etc/standin"
SHIPPED = [
    "runtime",
    "elf",
    "drivers",
    "kbuild",
    "packages",
    "platforms",
    "mellanox",
    "mellanox_programs",
    "openfabrics",
    "mpss",
    "distribution",
]


def source(name):
    return resources.files(__package__).joinpath(name).read_text()


def executable(module, function, *arguments, preamble=""):
    """The bytes of a program that exits with module.function(*arguments, argv). `preamble` is only there to be read."""
    members = {f"standins/{name}.py": source(f"{name}.py") for name in SHIPPED}
    members.update({"standins/__init__.py": "", "standins/files/openibd": source("files/openibd")})
    members["__main__.py"] = (
        f"import sys\nfrom standins.{module} import {function}\nsys.exit({function}(*{arguments!r}, sys.argv[1:]))\n"
    )
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return b"#!/usr/bin/python3 -u\n" + preamble.encode() + data.getvalue()


def here():
    return Path(sys.argv[0]).resolve().parent


def stop(code, message):
    print(message)
    sys.exit(code)


def hook(event, version):
    if Path(HOOKS, event).exists() and (code := subprocess.call(["sh", f"{HOOKS}/{event}", version])):
        sys.exit(code)


def hook_line(event, version):
    """The same for a shell script."""
    return f"[ ! -e {HOOKS}/{event} ] || sh {HOOKS}/{event} '{version}' || exit"


def begin(program, version, argv):
    with open(CALLS, "a") as log:
        print(shlex.join([program, *argv]), file=log)
    hook(f"{program}.start", version)


def options(argv, switches, values, unknown, prefixes=()):
    """Read flags as the vendors do: whole words, no abbreviations, no "=". The last of "-k|--kernel" counts."""
    spelling = {name: names.split("|")[-1] for names in f"{switches} {values}".split() for name in names.split("|")}
    valued = {names.split("|")[-1] for names in values.split()}
    found, words = {}, iter(argv)
    for word in words:
        if word not in spelling and not word.startswith(tuple(prefixes)):
            unknown(word)
        name = spelling.get(word, word)
        found[name] = next(words, "") if name in valued else True
    return found


def output(*argv):
    done = subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    return done.stdout


def host_label():
    fields = dict(re.findall(r'^(\w+)="?([^"\n]*)', Path("/etc/os-release").read_text(), re.M))
    if fields["ID"] == "debian":
        return "debian" + Path("/etc/debian_version").read_text().strip()
    if fields["ID"] == "sles":
        return "sles" + fields["VERSION_ID"].replace(".", "sp")
    return ("rhel" if "fedora" in fields.get("ID_LIKE", "") else fields["ID"]) + fields["VERSION_ID"]


def installed(kind):
    if kind == "rpm":
        return set(output("rpm", "-qa", "--qf", "%{NAME}\n").split())
    rows = output("dpkg-query", "-W", "-f", "${Package} ${db:Status-Status}\n").splitlines()
    return {row.split()[0] for row in rows if row.split()[1] not in ("not-installed", "config-files")}


def dependents(kind, names):
    """The other packages that cannot stay without these."""
    if kind == "deb":
        return set(re.findall(r"^Remv ([^ :]+)", output("apt-get", "-s", "remove", *names), re.M)) - set(names)
    found = set()
    while True:
        said = output("rpm", "-e", "--test", "--allmatches", *names, *found)
        more = set(re.findall(r"needed by \(installed\) (\S+)-[^-]+-[^-]+$", said, re.M)) - found
        if not more:
            return found
        found |= more


def remove(kind, pattern, force, product):
    """Remove the packages whose names match. What depends on them goes too under `force`; else exit 174."""
    names = sorted(name for name in installed(kind) if re.fullmatch(pattern, name))
    others = sorted(dependents(kind, names)) if names else []
    if others and not force:
        stop(174, f"Error: One or more packages depends on {product}.\n{' '.join(others)}\nTo force, use '--force'.")
    command = ["rpm", "-e", "--allmatches"] if kind == "rpm" else ["dpkg", "--purge"]
    if names and subprocess.call([*command, *names, *others]):
        stop(1, "Failed to uninstall the previous installation")


def install(kind, paths, log=None):
    """With `log`, the stem of two files, the package manager's output goes there and the files are only named."""
    command = ["rpm", "-U", "--nosignature", "--replacepkgs"] if kind == "rpm" else ["dpkg", "--force-confnew", "-i"]
    env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    with open(f"{log}.{kind}install.log", "w") if log else contextlib.nullcontext() as stream:
        failed = subprocess.call([*command, *map(str, paths)], env=env, stdout=stream, stderr=stream)
    if failed and log:
        print(f"See {stream.name}")
        for made in re.findall(r"/var/lib/dkms/\S+/make\.log", Path(stream.name).read_text())[:1]:
            print(shutil.copy(made, f"{log}.make.log"))
    if failed:
        stop(1, f"Failed to install {kind.upper()}s")


def kernel_and_sources(flags, code=1):
    kernel = flags.get("--kernel") or os.uname().release
    sources = flags.get("--kernel-sources") or f"/lib/modules/{kernel}/build"
    if not os.path.isdir(sources):
        stop(code, f"Provide path to the kernel sources for {kernel} kernel.")
    return kernel, sources
