# SPDX-License-Identifier: GPL-3.0-or-later
"""Other Pythons and other releases of ansible-core, each in a cached virtual environment."""

import os
import sys
from pathlib import Path

from tests.support import cache

ROOT = Path(__file__).resolve().parents[2]
# The requirement, and a Python that it runs on.
CORES = {
    "2.16": ("ansible-core==2.16.*", "3.11"),
    "2.19": ("ansible-core==2.19.*", "3.11"),
    "newest": ("ansible-core", "3.13"),
}


def _path():
    return f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def python(version):
    with cache.locked(f"python-{version}"):
        return Path(cache.call(ROOT / "tools/find-python", version, env={**os.environ, "PATH": _path()}).strip())


def environment(core, *packages):
    """The bin directory of an environment with that core, netaddr and the packages."""
    requirement, version = CORES[core]
    directory = cache.ROOT / "cores" / f"{core}-{cache.digest(requirement, packages)}"
    with cache.locked(directory.name):
        if not (directory / "ready").exists():
            uv = [sys.executable, "-m", "uv", "--quiet", "--system-certs"]
            cache.call(*uv, "venv", "--clear", "--python", python(version), directory)
            install = [*uv, "pip", "install", "--python", directory, requirement, "netaddr"]
            cache.call(*install, "--compile-bytecode")
            cache.call(*install, *packages)  # Compiling these can take minutes.
            (directory / "ready").touch()
    return directory / "bin"


def path_for(core, *packages):
    """A PATH on which Ansible's programs are that core's."""
    return f"{environment(core, *packages)}{os.pathsep}{_path()}"
