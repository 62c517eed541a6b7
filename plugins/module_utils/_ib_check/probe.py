# SPDX-License-Identifier: GPL-3.0-or-later
"""The Python that the command will run on, and what its library really holds."""

import hashlib
import os
import sys
from typing import Dict

from .._system.host import Host
from .._typing import TypedDict

LIBRARIES = "/usr/local/lib/ibstack-check"
PACKAGE = "ibstack"
SYSTEM_PYTHON = "/usr/bin/python3"

# The text of each file, by its path in the package.
Sources = Dict[str, str]


class Probe(TypedDict):
    """`libraries` has each directory's digest. That of a sound one is its name."""

    python: str
    libraries: Dict[str, str]


def probe(host: Host, facts: object, options: object) -> Probe:
    # The name without a version outlasts an upgrade of the distribution.
    usual = os.path.realpath(SYSTEM_PYTHON) == os.path.realpath(sys.executable)
    return {
        "python": SYSTEM_PYTHON if usual else sys.executable,
        "libraries": {name: digest(read(host, f"{LIBRARIES}/{name}/{PACKAGE}")) for name in host.listdir(LIBRARIES)},
    }


def read(host: Host, top: str) -> Sources:
    paths = [os.path.join(parent, name) for parent, _directories, names in os.walk(top) for name in names]
    return {path[len(top) + 1 :]: host.read(path) or "" for path in paths if path.endswith(".py")}


def digest(sources: Sources) -> str:
    text = "\0".join(part for pair in sorted(sources.items()) for part in pair)
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:16]
