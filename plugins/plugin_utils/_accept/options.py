# SPDX-License-Identifier: GPL-3.0-or-later
"""The `ib_accept_*` variables. They hold for the whole run, and are read from its first host."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypedDict, cast

from ansible.errors import AnsibleError

from ...module_utils._system.errors import Failure
from .._core import refusals, values
from .._core.variables import value_of
from .._fabric.options import _ordinary_user

Expand = Callable[[Any], Any]


class Options(TypedDict):
    """`gpu` is None for "where it can"."""

    duration: int
    rate_share: float
    min_gbps: float | None
    peer_share: float
    spine_share: float
    max_latency: float
    latency_factor: float
    gpu: bool | None
    devices: list[str]
    waive: list[str]
    ignore_processes: list[str]
    user: str
    timeout: float
    port: int


def _share(value: Any) -> float:
    remedy = "Give a share above 0 and up to 1, such as 0.9"
    try:
        share = values.number(0)(value)
    except values.Invalid as error:
        raise values.Invalid(error.reason, remedy) from None
    if not 0 < share <= 1:
        raise values.Invalid("it is out of range", remedy)
    return share


def _gpu(value: Any) -> bool | None:
    try:
        return None if str(value).strip().lower() == "auto" else values.boolean(value)
    except values.Invalid:
        raise values.Invalid("it is not a known choice", "Write auto, true or false") from None


_PARSERS: dict[str, values.Parser[object]] = {
    "duration": values.integer(4, 86400),
    "rate_share": _share,
    "min_gbps": values.optional(values.number(0)),
    "peer_share": _share,
    "spine_share": _share,
    "max_latency": values.number(0.1),
    "latency_factor": values.number(1),
    "gpu": _gpu,
    "devices": values.list_of(values.name(64)),
    "waive": values.list_of(values.name(64)),
    "ignore_processes": values.list_of(values.text),
    "user": _ordinary_user,
    "timeout": values.number(5),
    "port": values.integer(1024, 65000),
}


def parsed(
    variables: Mapping[str, Any], expand: Expand, prefix: str, parsers: Mapping[str, values.Parser[object]]
) -> Mapping[str, object]:
    """Raises Failure with every bad value."""
    found, wrong = {}, []
    for key, parser in parsers.items():
        value = None
        try:
            value = value_of(variables, prefix + key, expand)
            found[key] = parser(value)
        except AnsibleError as error:
            wrong.append(f"{prefix}{key} cannot be expanded ({error}). Define what it refers to.")
        except values.Invalid as error:
            wrong.append(refusals.sentence(prefix + key, value, error.reason, error.remedy))
    if wrong:
        raise Failure("\n".join(wrong))
    return found


def read(variables: Mapping[str, Any], expand: Expand) -> Options:
    return cast(Options, parsed(variables, expand, "ib_accept_", _PARSERS))
