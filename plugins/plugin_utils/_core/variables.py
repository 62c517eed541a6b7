# SPDX-License-Identifier: GPL-3.0-or-later
"""Turn Ansible's variables into each role's settings."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypedDict, cast

from ansible.errors import AnsibleError

from . import roles, spelling
from .inputs import Inputs
from .published import Everything
from .values import Invalid, closest

_PREFIXES = tuple(sorted({variable.partition("_")[0] + "_" for variable in roles.DEFAULTS}))
_OMIT = "__omit_place_holder__"
_INTERNAL = ("ib_common_roles", "ib_serial")


class Reading(TypedDict):
    """One host's variables, and what is wrong with them by role."""

    settings: Everything
    refusals: dict[str, list[str]]
    warnings: list[str]


def plain(value: Any, file: str | None = None, key: object = None) -> Any:
    """Without Ansible's lazy containers, tags, vault objects and what is omitted. `file` and `key` are its place."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Mapping):
        pairs = ((name, item) for name, item in value.items() if not _is_omitted(item))
        return {plain(name): plain(item, spelling.file_of(name) or file, name) for name, item in pairs}
    if isinstance(value, (list, tuple, set)):
        file = spelling.file_of(value) or file
        return [plain(item, file) for item in value if not _is_omitted(item)]
    if isinstance(value, int):
        return spelling.typed(value, spelling.file_of(value) or file, key == "pkey")
    if isinstance(value, float):
        return float(value)
    if type(value).__name__ == "AnsibleUndefined":
        raise AnsibleError("it uses a variable that is not defined")
    return str(value).encode("utf-8", "surrogatepass").decode("utf-8", "surrogatepass")


def _is_omitted(value: object) -> bool:
    """ansible-core 2.19 made an object of the text that stood for `omit`."""
    return type(value).__name__ == "_OmitType" or (isinstance(value, str) and value.startswith(_OMIT))


def value_of(variables: Mapping[str, Any], variable: str, expand: Callable[[Any], Any]) -> Any:
    """Expanded and plain. One that is not set, or is `omit`, has its default."""
    try:
        given = variables.get(variable, _OMIT)
        value = given if _is_literal(given) else expand(given)
    except AnsibleError as error:
        if type(error).__name__ != "AnsibleValueOmittedError":
            raise
        value = _OMIT
    return copy.deepcopy(roles.DEFAULTS.get(variable)) if _is_omitted(value) else plain(value, spelling.file_of(given))


def _is_literal(value: Any) -> bool:
    """Whether Ansible's walk for templates, which is slow on a long list, would find none."""
    if isinstance(value, dict):
        return all(map(_is_literal, value)) and all(map(_is_literal, value.values()))
    if isinstance(value, list):
        return all(map(_is_literal, value))
    return "{" not in value if isinstance(value, str) else value is None or isinstance(value, (int, float))


def read_settings(
    host: str,
    variables: Mapping[str, Any],
    inventory: Mapping[str, Sequence[str]],
    expand: Callable[[Any], Any],
    wanted: Iterable[str],
) -> Reading:
    """For the roles of site.yml and the `wanted` ones."""

    def resolve(variable: str) -> Any:
        try:
            return value_of(variables, variable, expand)
        except AnsibleError as error:
            raise Invalid(f"it cannot be expanded ({error})", "Define what it refers to") from None

    inputs = Inputs(host, variables, inventory, plain(variables["group_names"]), resolve)
    return settings_of(inputs, wanted)


def infer_settings(
    host: str, hostvars: Mapping[str, Any], inventory: Mapping[str, Sequence[str]], wanted: Iterable[str] = ()
) -> Reading:
    """The same for a host that is not in the run, or not yet. Values from `hostvars` come expanded."""
    return read_settings(host, hostvars[host], inventory, lambda value: value, wanted)


def settings_of(inputs: Inputs, wanted: Iterable[str] = ()) -> Reading:
    settings: dict[str, object] = {"ib_common": inputs.common}
    refusals = {"ib_common": inputs.refusals}
    for role in roles.in_order([*roles.site(), *wanted]):
        inputs.refusals = refusals[role] = []
        settings[role] = roles.planners()[role].settings(inputs)
    return {
        "settings": cast(Everything, settings),
        "refusals": {role: lines for role, lines in refusals.items() if lines},
        "warnings": misspelt(inputs.names),
    }


def misspelt(names: Iterable[str]) -> list[str]:
    """Warnings for unknown variables with one of our prefixes. They may be the user's own, so they stop nothing."""
    unknown = [name for name in names if isinstance(name, str) and name.startswith(_PREFIXES)]
    return [
        f"{name} is not a variable of ibstack.infiniband. Did you mean {_nearest(name)}?"
        for name in sorted(unknown)
        if name not in roles.DEFAULTS and name not in _INTERNAL
    ]


def _nearest(name: str) -> str | None:
    like = (each for each in roles.DEFAULTS if each.partition("_")[0] == name.partition("_")[0])
    return closest(name, roles.DEFAULTS, 0.75) or closest(name, like, 0)
