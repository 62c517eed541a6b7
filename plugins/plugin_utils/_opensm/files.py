# SPDX-License-Identifier: GPL-3.0-or-later
"""The files of a subnet manager: where each packaging has them, and what goes into them."""

from __future__ import annotations

import re
from collections.abc import Collection

from ...module_utils._opensm import conf
from ...module_utils._opensm.installation import DEBIAN_PORTS, MARK, PROGRAM, UNITS
from .._core.context import Record
from .._core.render import render
from . import options

# Until opensm is installed and can say where it looks.
FOLDERS = {"debian": "/etc/opensm", "redhat": "/etc/rdma", "suse": "/etc/opensm"}
# The unit of a host whose ports are not known, such as an image. opensm takes the first port with a link.
ANY_PORT = "auto"


def folder(probe: Record, system: Record) -> str:
    """The files stay where they are when a change of driver stack brings an opensm that looks elsewhere."""
    return (probe["state"] or {}).get("folder") or packaged_folder(probe, system)


def packaged_folder(probe: Record, system: Record) -> str:
    vendor = probe["service"] == "opensmd.service"
    return probe["build"]["directory"] or ("/etc/opensm" if vendor else FOLDERS.get(system["family"], "/etc/opensm"))


def main_view(probe: Record, system: Record) -> Record:
    empty: Record = {"content": None, "options": [], "kept": [], "digests": {}}
    return probe["files"].get(f"{folder(probe, system)}/opensm.conf", empty)


def partitions_in_use(probe: Record, system: Record) -> str | None:
    path = dict(main_view(probe, system)["options"]).get("partition_config_file")
    return probe["files"].get(path or f"{folder(probe, system)}/partitions.conf", {}).get("content")


def kept_values(probe: Record, system: Record, taken: Collection[str]) -> dict[str, str]:
    view = main_view(probe, system)
    skip = {*taken, *options.RESERVED, *options.BASE}
    return {name: view["digests"].get(name, value) for name, value in view["kept"] if name not in skip}


def unit(guid: str) -> str:
    return f"opensm@{guid}.service"


def log(guid: str) -> str:
    return f"/var/log/opensm.{guid}.log"


def entry(path: str, content: str | None, kind: str = "plain", mode: str = "0644") -> Record:
    return {"path": path, "content": content, "kind": kind, "mode": mode}


def companions(own: Record, partitions: str | None, place: str) -> dict[str, Record]:
    """Option to the file that it names."""
    found = {}
    if partitions:
        found["partition_config_file"] = entry(f"{place}/partitions.conf", partitions, "partitions")
    if own["root_guids"]:
        found["root_guid_file"] = entry(f"{place}/root-guids.conf", "\n".join([MARK, *own["root_guids"], ""]))
    if own["qos_policy"]:
        found["qos_policy_file"] = entry(f"{place}/qos-policy.conf", f"{MARK}\n{own['qos_policy']}\n")
    return found


def options_file(path: str, kept: options.Pairs, layers: list[options.Pairs]) -> Record:
    """A later layer replaces the options of an earlier one, and all replace what was `kept`."""
    own: options.Pairs = []
    for layer in layers:
        own = [pair for pair in own if pair[0] not in dict(layer)] + layer
    kept = [pair for pair in kept if pair[0] not in {*dict(own), *options.RESERVED}]
    text = render("opensm", "opensm.conf.j2", mark=MARK, kept=kept, own_part=conf.OWN_PART, own=own)
    return entry(path, text, "options", "0600")


def instance_unit(guid: str, config: str, first: bool, service: str) -> Record:
    text = render(
        "opensm",
        "instance.service.j2",
        mark=MARK,
        program=PROGRAM,
        service=service,
        guid=None if guid == ANY_PORT else guid,
        gid_end=":".join(re.findall("....", guid[2:])),
        config=config,
        log=log(guid),
        # The first manager keeps the LIDs that the package's own service handed out.
        cache="/var/cache/opensm" if first else f"/var/cache/opensm-{guid}",
    )
    return entry(f"{UNITS}/{unit(guid)}", text)


def service_unit(service: str, guids: list[str]) -> Record:
    return entry(f"{UNITS}/{service}", render("opensm", "group.service.j2", mark=MARK, units=map(unit, guids)))


def debian_ports(probe: Record, guids: list[str]) -> list[Record]:
    """What Debian's own service and init script would start. The rest of the file stays."""
    old = probe["files"].get(DEBIAN_PORTS, {}).get("content")
    if old is None:
        return []
    line = f'PORTS="{" ".join(guids)}"' if guids else "PORTS=NONE"
    text, count = re.subn(r"(?m)^[ \t]*PORTS=.*$", line, old)
    return [
        entry(DEBIAN_PORTS, text if count else f"{old.rstrip()}\n{line}\n", mode=probe["files"][DEBIAN_PORTS]["mode"])
    ]


def own_units(probe: Record) -> list[str]:
    return [
        path
        for path, file in probe["files"].items()
        if path.startswith(UNITS) and (file["content"] or "").startswith(MARK)
    ]


def changed(probe: Record, wanted: list[Record]) -> list[Record]:
    def differs(file: Record) -> bool:
        old = probe["files"].get(file["path"])
        return (old["content"], old["mode"]) != (file["content"], file["mode"]) if old else file["content"] is not None

    return [file for file in wanted if differs(file)]
