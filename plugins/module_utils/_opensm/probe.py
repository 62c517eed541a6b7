# SPDX-License-Identifier: GPL-3.0-or-later
"""A host's opensm, and the managers that its ports can see. No key is returned."""

from typing import Dict, List, Optional, Sequence

from .._facts.functions import DATA, having
from .._facts.observation import Known
from .._subnet.managers import Manager, by_port
from .._system.files import read
from .._system.host import Host
from .._system.state import Stored
from .._typing import NotRequired, TypedDict
from . import conf, installation, launch
from .types import State, View


class Options(TypedDict):
    manager: bool
    ask: bool


class Probe(TypedDict):
    """Only a manager, present or former, has the last four. `numbered` are the files of RHEL's launcher."""

    installed: bool
    state: Optional[State]
    service: str
    processes: List[installation.Process]
    links: List[str]
    files: Dict[str, View]
    build: NotRequired[installation.Build]
    numbered: NotRequired[List[str]]
    launches: NotRequired[List[launch.Launch]]
    managers: NotRequired[Dict[str, Optional[List[Manager]]]]


def probe(host: Host, facts: Known, options: Options) -> Optional[Probe]:
    """None for the usual host, which has no opensm and is to have none."""
    installed = host.exists(installation.PROGRAM)
    state = Stored(installation.STATE, State).find(host)
    if not (installed or state or options["manager"]):
        return None
    found: Probe = {
        "installed": installed,
        "state": state,
        "service": installation.service(host),
        "processes": installation.processes(host),
        "links": installation.boot_links(host),
        "files": _plain(host, [installation.DEBIAN_PORTS, installation.UNITS + "/opensm*.service"]),
    }
    if options["manager"] or state:
        found["build"] = installation.build(host)
        directory = state["folder"] if state else found["build"]["directory"]
        places = [directory] if directory else installation.DIRECTORIES
        found["numbered"] = [path for place in places for path in host.glob(place + "/opensm.conf.[0-9]*")]
        # One that holds none of the host's ports manages something else.
        holds = any(port["is_sm"] for _device, port in having(facts["devices"], *DATA))
        managers = [each for each in found["processes"] if holds or (each["unit"] or "").startswith("opensm")]
        found["launches"] = launch.launches(host, managers, found["numbered"])
        _add_configuration(host, places, found["launches"], found["files"])
        found["managers"] = by_port(facts["devices"]) if options["ask"] and host.live else {}
    return found


def _plain(host: Host, patterns: Sequence[str]) -> Dict[str, View]:
    return {path: {"content": file["content"], "mode": file["mode"]} for path, file in read(host, patterns).items()}


def _add_configuration(
    host: Host, places: Sequence[str], launches: Sequence[launch.Launch], files: Dict[str, View]
) -> None:
    names = ("partitions.conf", "qos-policy.conf", "root-guids.conf")
    files.update(_plain(host, [f"{place}/{name}" for place in places for name in names] + [launch.DROP_INS]))
    patterns = [place + name for place in places for name in ("/opensm.conf", "/opensm-0x*.conf")]
    options = [pair for each in launches for pair in each["options"]]
    for path, file in read(host, patterns + [each["config"] for each in launches if each["config"]]).items():
        files[path] = conf.view(file["content"] or "", file["mode"])
        options += files[path]["options"]
    named = [value for name, value in options if name == "partition_config_file"]
    files.update(_plain(host, [path for path in named if path not in files]))
