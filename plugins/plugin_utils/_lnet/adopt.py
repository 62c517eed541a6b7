# SPDX-License-Identifier: GPL-3.0-or-later
"""LNet's networks as a host has them already."""

from __future__ import annotations

import fnmatch
import re
from typing import TYPE_CHECKING

from .._core import values
from .._core.context import Cluster, Description, Request
from . import parse, service
from .types import Context, Settings

if TYPE_CHECKING:
    from ...module_utils._lnet.probe import Options

MODPROBE_FILES, LNET_CONF = "/etc/modprobe.d/*.conf", "/etc/lnet.conf"
MODPROBE = "/etc/modprobe.d/ibstack-lnet.conf"


def survey(settings: Settings) -> Request[Options]:
    return Request(files=[MODPROBE_FILES, LNET_CONF], probe={"kernel": None, "live": settings["ib_common"]["activate"]})


def definitions(context: Context) -> list[tuple[str, str, str]]:
    """Each file of modprobe.d that defines networks, with the option and its value. /etc/lnet.conf has no value."""
    found: list[tuple[str, str, str]] = []
    for path in fnmatch.filter(context.files, MODPROBE_FILES):
        text = (context.files[path]["content"] or "").replace("\\\n", " ")
        lines = " ".join(re.findall(r"^\s*options\s+lnet\s([^#\n]*)", text, re.M))
        found += [
            (path, option, value)
            for option, value in re.findall(r"""\b(networks|ip2nets)=("[^"]*"|'[^']*'|\S+)""", lines)
        ]
    text = (context.files[LNET_CONF]["content"] or "") if LNET_CONF in context.files else ""
    return found + [(LNET_CONF, "", "")] * bool(re.search(r"^\ufeff?(net|ip2nets):", text, re.M))


def describe(cluster: Cluster[Settings]) -> dict[str, Description]:
    found = {host: Description() for host in cluster.playing}
    for host, said in found.items():
        context: Context = cluster.context(host, "lnet")
        written = definitions(context)
        running = [{"name": name, "interfaces": names} for name, names in context.probe["networks"].items()]
        try:
            versions = [
                parse.networks(each)
                for each in [*(value for _path, _option, value in written), *[running] * bool(running)]
            ]
        except values.Invalid:
            versions = []
        if (
            versions
            and all(each == versions[0] for each in versions)
            and all(each[1] == "networks" for each in written)
        ):
            said.variables["ib_nodes"]["lnet_networks"] = service.describe(versions[0])
        elif written or running:
            where = " and ".join([*(path for path, _option, _value in written), *["the running LNet"] * bool(running)])
            said.notes.append(f"LNet is left alone: lnet_networks cannot say what is in {where}.")
        if context.files.get(MODPROBE):
            said.notes.append("An earlier run set LNet up here. Copy its other lnet_ variables from that inventory.")
    return found
