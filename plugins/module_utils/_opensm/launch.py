# SPDX-License-Identifier: GPL-3.0-or-later
"""How the managers that the role did not start are started: as they run, or else as the next boot would run them."""

import os
import re
import shlex
from typing import Dict, List, Optional, Sequence

from .._system.formats import ini, variables
from .._system.host import Host
from .._typing import TypedDict
from . import conf, flags
from .installation import DEBIAN_PORTS, MARK, SERVICES, UNITS, Process
from .types import Pairs

SYSCONFIG = "/etc/sysconfig/opensm"
_GUID = r"\b(?:0x)?[0-9a-fA-F]{12,16}\b"
DROP_INS = UNITS + "/opensm*.service.d/*.conf"


class Launch(TypedDict):
    """`options` are what its flags set, with the keys apart in `digests`. `unknown` flags have no option."""

    guid: Optional[str]
    config: Optional[str]
    options: Pairs
    digests: Dict[str, str]
    unknown: List[str]
    cache: Optional[str]
    process: Optional[Process]


def launches(host: Host, processes: Sequence[Process], numbered: Sequence[str]) -> List[Launch]:
    """`numbered` are the files for which RHEL's launcher starts a manager each."""
    found = []
    for process in sorted(processes, key=lambda each: each["pid"]):
        argv = (host.read(f"/proc/{process['pid']}/cmdline") or "").split("\0")[1:-1]
        if not (_is_ours(host, f"{UNITS}/{process['unit']}") and argv[:1] in ([], ["--config"])):
            pairs = (host.read(f"/proc/{process['pid']}/environ") or "").split("\0")
            found.append(_launch(argv, dict(pair.split("=", 1) for pair in pairs if "=" in pair), process))
    return found if processes else _at_boot(host, numbered)


def _is_ours(host: Host, path: str) -> bool:
    return (host.read(path) or "").startswith(MARK)


def _at_boot(host: Host, numbered: Sequence[str]) -> List[Launch]:
    known = variables("\n".join(host.read(path) or "" for path in (DEBIAN_PORTS, SYSCONFIG)))
    known.pop("OSM_CACHE_DIR", None)  # SUSE's file assigns it, and does not export it.
    argv = known.get("OPTIONS", "").split() + (["-p", known["PRIORITY"]] if known.get("PRIORITY") else [])
    argv = _command(host, [*SERVICES, "opensm@.service"], known, argv)
    guids = re.findall(_GUID, known.get("PORTS", ""))
    if known.get("PORTS") in (None, "ALL"):
        guids = sorted({*re.findall(f"@({_GUID})", " ".join(host.glob(UNITS + "/opensm@*")))})
    found = []
    for guid in guids:
        own = dict(known)
        found.append(_launch([*_command(host, [f"opensm@{guid}.service"], own, argv), "-g", guid], own, None))
    # RHEL's launcher numbers the subnets by their place in GUIDS, in decimal digits.
    each = [
        ["-g", guid, "--subnet_prefix", f"0xfe800000000000{place:02d}"]
        for place, guid in enumerate(known.get("GUIDS", "").split())
    ]
    return found or [_launch(argv + more, known, None) for more in each or [["-F", path] for path in numbered] or [[]]]


def _command(host: Host, units: Sequence[str], known: Dict[str, str], argv: List[str]) -> List[str]:
    """opensm's arguments after the site's own units and drop-ins. Their variables are added to `known`."""
    for path in (each for unit in units for each in [f"{UNITS}/{unit}", *host.glob(f"{UNITS}/{unit}.d/*.conf")]):
        keys = {} if _is_ours(host, path) else ini(host.read(path) or "")
        for line in keys.get("Service.Environment", ()):
            known.update(word.partition("=")[::2] for word in _words(line))
        for words in map(_words, keys.get("Service.ExecStart", ())):
            if words and os.path.basename(words[0]) == "opensm":
                argv = re.sub(r"\$\{?(\w+)\}?", lambda name: known.get(name[1], name[0]), " ".join(words[1:])).split()
    return argv


def _words(line: str) -> List[str]:
    try:
        return shlex.split(line)
    except ValueError:  # Nor does systemd take such a line.
        return []


def _launch(argv: Sequence[str], environment: Dict[str, str], process: Optional[Process]) -> Launch:
    options, unknown = flags.translate(argv)
    config, guid = options.pop("config", None), conf.guid(options.pop("guid", ""))
    return {
        "guid": guid,
        "config": config,
        "options": [[name, value] for name, value in options.items() if not conf.is_secret(name)],
        "digests": {name: conf.digest(name, value) for name, value in options.items() if conf.is_secret(name)},
        "unknown": unknown + ([f"--config {config}"] if config and not config.startswith("/") else []),
        "cache": environment.get("OSM_CACHE_DIR"),
        "process": process,
    }
