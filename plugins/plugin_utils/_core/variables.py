# SPDX-License-Identifier: GPL-3.0-or-later
"""Turn Ansible's variables into each role's settings."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypedDict, cast

from ansible.errors import AnsibleError

from . import roles
from .inputs import Inputs
from .published import Everything
from .values import Invalid, closest

_PREFIXES = tuple(sorted({variable.partition("_")[0] + "_" for variable in roles.DEFAULTS}))


class Reading(TypedDict):
    """One host's variables, and what is wrong with them by role."""

    settings: Everything
    refusals: dict[str, list[str]]


def plain(value: Any) -> Any:
    """Without Ansible's lazy containers, tags and vault objects."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set)):
        return [plain(item) for item in value]
    if isinstance(value, (int, float)):
        return int(value) if isinstance(value, int) else float(value)
    if type(value).__name__ == "AnsibleUndefined":
        raise AnsibleError("it uses a variable that is not defined")
    return str(value).encode("utf-8", "surrogatepass").decode("utf-8", "surrogatepass")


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
            value = variables[variable]
            return plain(value if _is_literal(value) else expand(value))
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
    }


def misspelt(names: Iterable[str]) -> list[str]:
    """Warnings for variables that are nearly ours. They may be the user's own, so they stop nothing."""
    warnings = []
    for variable in names:
        if isinstance(variable, str) and variable.startswith(_PREFIXES) and variable not in roles.DEFAULTS:
            guess = closest(variable, roles.DEFAULTS, cutoff=0.88)
            if guess:
                warnings.append(f"{variable} is not a variable of ibstack.infiniband. Did you mean {guess}?")
    return warnings
