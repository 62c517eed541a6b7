# SPDX-License-Identifier: GPL-3.0-or-later
"""The `ib_fabric_*` variables. They hold for the whole run, and are read from its first host."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypedDict, cast

from .._core import refusals, values
from .._core.store import Key
from .._core.variables import value_of
from .model import FabricError
from .traffic import TESTS


class Options(TypedDict):
    report_dir: str | None
    file: list[str]
    plan: list[str]
    pattern: bool
    snapshot: str | None
    save_snapshot: bool
    survey: bool
    source: str
    surveyors: list[str]
    interval: float
    timeout: float
    traffic: bool
    traffic_tests: list[str]
    traffic_devices: list[str]
    traffic_user: str
    traffic_timeout: float
    traffic_port: int


OPTIONS: Key[Options] = Key("fabric-options")


def _ordinary_user(value: Any) -> str:
    name = values.name(64, "@")(value)
    if name == "root":
        raise values.Invalid("root passes where users fail", "Name an ordinary user, such as nobody")
    return name


def _places(value: Any) -> list[str]:
    return [values.place(each) for each in values.sequence(value)]


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "report_dir": values.optional(values.place),
    "file": _places,
    "plan": _places,
    "pattern": values.boolean,
    "snapshot": values.optional(values.place),
    "save_snapshot": values.boolean,
    "survey": values.boolean,
    "source": values.choice("auto", "hosts", "ufm"),
    "surveyors": values.list_of(values.text),
    "interval": values.number(0),
    "timeout": values.number(1),
    "traffic": values.boolean,
    "traffic_tests": values.list_of(values.choice(*TESTS)),
    "traffic_devices": values.list_of(values.name(64)),
    "traffic_user": _ordinary_user,
    "traffic_timeout": values.number(5),
    "traffic_port": values.integer(1024, 65000),
}


def read(variables: Mapping[str, Any], expand: Callable[[Any], Any], saved: bool = False) -> Options:
    """Raises FabricError with every bad value. With `saved`, the fabric comes from a file and needs no survey."""
    options, wrong = {}, []
    for key, parser in _PARSERS.items():
        variable = f"ib_fabric_{key}"
        value = value_of(variables, variable, expand)
        try:
            options[key] = parser(value)
        except values.Invalid as error:
            wrong.append(refusals.sentence(variable, value, error.reason, error.remedy))
    if options.get("save_snapshot") and options.get("snapshot", True) is None:
        reason = "ib_fabric_save_snapshot is true"
        wrong.append(refusals.sentence("ib_fabric_snapshot", None, reason, "Name the file to save the cabling in"))
    for key in ("snapshot", "plan"):
        if options.get(key) and options.get("survey") is False and not saved:
            reason = "ib_fabric_survey is false, so no cable is read"
            remedy = f"Turn the survey on, or set ib_fabric_{key} to ''"
            wrong.append(refusals.sentence(f"ib_fabric_{key}", options[key], reason, remedy))
    if options.get("traffic") and options.get("traffic_tests") == []:
        reason, remedy = "ib_fabric_traffic is true", f"List some of {', '.join(TESTS)}"
        wrong.append(refusals.sentence("ib_fabric_traffic_tests", [], reason, remedy))
    if wrong:
        raise FabricError("\n".join(wrong))
    return cast(Options, options)
