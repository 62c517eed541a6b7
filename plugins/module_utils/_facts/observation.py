# SPDX-License-Identifier: GPL-3.0-or-later
"""One look at a host: the facts, and all that the planners asked for."""

import fnmatch
import importlib
import re
from typing import Dict, List, Optional

from .._pkg.database import Packages, installed
from .._system import files, units
from .._system.files import File
from .._system.host import Host
from .._system.release import System, describe
from .._system.units import Unit
from .._typing import TypedDict
from .collect import collect
from .types import Facts


class Wish(TypedDict):
    """Packages and files may be globs. `probes` has, by role, the options of its `probe.py`."""

    packages: List[str]
    files: List[str]
    units: List[str]
    probes: Dict[str, object]
    management_address: Optional[str]


class Known(Facts):
    """A probe gets what has been read already, so that it need not read it again."""

    system: System
    packages: Optional[Packages]
    units: Dict[str, Unit]


class Observation(TypedDict):
    system: System
    facts: Facts
    packages: Packages
    files: Dict[str, File]
    units: Dict[str, Unit]
    probes: Dict[str, object]


def observe(host: Host, wish: Wish) -> Observation:
    system, packages = describe(host), installed(host)
    facts = collect(host, packages, wish["management_address"], in_use_only=True)
    shown = units.show(host, wish["units"], system["systemd"])
    known: Known = {**facts, "system": system, "packages": packages, "units": shown}
    wanted = re.compile("|".join(map(fnmatch.translate, wish["packages"])) or "$")
    return {
        "system": system,
        "facts": facts,
        "packages": {name: versions for name, versions in (packages or {}).items() if wanted.match(name)},
        "files": files.read(host, wish["files"]),
        "units": shown,
        "probes": {
            role: importlib.import_module(f".._{role}.probe", __package__).probe(host, known, options)
            for role, options in wish["probes"].items()
        },
    }
