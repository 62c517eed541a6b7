# SPDX-License-Identifier: GPL-3.0-or-later
"""ib_partitions through UFM's REST API. Every host has the same steps, and the first carries them out for all.

The rest is imported only where ufm_url is set, since every run compiles what is imported here.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

from .._core import context as core  # pylint: disable=unused-import
from .._core import published, values
from .._core.context import Cluster, Description, Request, Role
from .._core.inputs import Inputs
from .._core.steps import Plan


class Settings(published.Settings):
    ufm_partitions: published.Api
    opensm: published.Managers


Context: TypeAlias = "core.Context[Settings, None, Plan]"


def settings(inputs: Inputs) -> published.Api:
    return {"url": inputs.get("ufm_url", _url, secret=True)}


def _url(value: Any) -> str:
    line = values.text(value)
    if "@" in line:
        raise values.Invalid("it holds a user name", "Move that to ufm_username, and the password to ufm_password")
    return line


def request(settings: Settings) -> Request[None]:
    return Request()


def users(cluster: Cluster[Settings]) -> list[str]:
    """The live hosts of the run that have a UFM."""
    own = ((host, cluster.settings(host)) for host in cluster.playing)
    return [host for host, each in own if each["ufm_partitions"]["url"] and each["ib_common"]["activate"]]


def fleet(cluster: Cluster[Settings]) -> Mapping[str, Plan]:
    if not (hosts := users(cluster)):
        return {}
    from .fleet import shares

    return shares(cluster, hosts)


def plan(context: Context) -> Plan:
    url, listed = context.settings["ufm_partitions"]["url"], context.settings["opensm"]["listed"]
    if url and listed and not context.common["activate"]:
        return {"notices": ["UFM's partitions were not looked at, since ib_activate is false."]}
    return context.share if url else {}


def describe(cluster: Cluster[Settings]) -> Mapping[str, Description]:
    if not (hosts := users(cluster)):
        return {}
    from .adopt import descriptions

    return descriptions(cluster, hosts)


ROLE = Role(
    "managers", settings, request, plan, fleet, watches=True, reads=("opensm",), used=lambda own: bool(own["url"]),
    describe=describe,
)  # fmt: skip
