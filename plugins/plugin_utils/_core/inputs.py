# SPDX-License-Identifier: GPL-3.0-or-later
"""One host's variables, as a planner's `settings` reads them."""

from __future__ import annotations

import copy
import functools
import ipaddress
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import refusals, values
from .published import Common
from .roles import DEFAULTS, GROUPS
from .spelling import file_of
from .values import Invalid, Parser, T

if TYPE_CHECKING:
    from .._versions.rows import Row


class Inputs:
    """A refusal is recorded and parsing goes on, so that the user sees every fault in one run.

    In a test: `Inputs("cn1", {"ofed_stack": "inbox"}, {"ib_nodes": ["cn1"]})`, then look at `refusals`.
    `resolve` expands the templates in a value; it raises Invalid when that fails.
    """

    def __init__(
        self,
        host: str,
        variables: Mapping[str, Any],
        inventory: Mapping[str, Sequence[str]] | None = None,
        groups: Sequence[str] | None = None,
        resolve: Callable[[str], Any] | None = None,
    ) -> None:
        self.host = host
        self.inventory = inventory or {}
        if groups is None:
            groups = [group for group, members in self.inventory.items() if host in members]
        self.groups = sorted(groups)
        self.refusals: list[str] = []
        self._variables = variables
        self._resolve = resolve or variables.__getitem__

    def members(self, group: str) -> Sequence[str]:
        """The hosts of an inventory group, whoever is in the run. `inventory` has every group's name."""
        return self.inventory.get(group, ())

    @property
    def names(self) -> list[str]:
        return [name for name in self._variables if isinstance(name, str)]

    def is_set(self, variable: str, role: str) -> bool:
        """Whether the user gave a list. Inside a role, Ansible has its default among the variables."""
        if variable not in self._variables:
            return False
        return not (file_of(self._variables[variable]) or "").endswith(f"/{role}/defaults/main.yml")

    def near_miss(self, *variables: str) -> str | None:
        """A variable that was probably meant to be one of these. Their name with a suffix is the user's own."""
        suffixed = tuple(f"{variable}_" for variable in variables)
        names = [name for name in self.names if name not in DEFAULTS and not name.startswith(suffixed)]
        return next(filter(None, (values.closest(variable, names, 0.88) for variable in variables)), None)

    def raw(self, variable: str) -> Any:
        """The value with its templates expanded; else the role's default; else None."""
        if variable in self._variables:
            try:
                return self._resolve(variable)
            except Invalid as error:
                self.refuse(variable, refusals.HIDDEN, error.reason, error.remedy)
        return copy.deepcopy(DEFAULTS.get(variable))

    def get(self, variable: str, parser: Parser[T], secret: bool = False) -> T | Any:
        """The parsed value. A blank one means the default, and after a refusal the default stands in.

        With no default, a variable that is not set gives None and the parser is not asked.
        """
        value = self.raw(variable)
        if not values.is_blank(value):
            before = len(self.refusals)
            parsed = self.check(variable, value, parser, secret)
            if len(self.refusals) == before:
                return parsed
        default = copy.deepcopy(DEFAULTS.get(variable))
        return None if values.is_blank(default) else parser(default)

    def check(self, label: str, value: Any, parser: Parser[T], secret: bool = False) -> T | Any:
        """Parse a part of a variable, such as `ipoib_interfaces[0].mtu`. None after a refusal."""
        try:
            return parser(value)
        except Invalid as error:
            self.refuse(label, refusals.HIDDEN if secret else value, error.reason, error.remedy)
            return None

    def refuse(self, variable: str, value: Any, reason: str, remedy: str) -> None:
        self.refusals.append(refusals.sentence(variable, value, reason, remedy))

    @functools.cached_property
    def common(self) -> Common:
        return {
            "activate": self.get("ib_activate", values.boolean),
            "reboot": self.get("ib_reboot", values.boolean),
            "kernel": self.get("ib_kernel", values.name(extra="+~")),
            "groups": [group for group in GROUPS if group in self.groups],
            "management_address": self.get("ib_management_address", _address) or self._literal_host(),
            "compatibility": self.get("ib_compatibility", _compatibility),
        }

    def _literal_host(self) -> str | None:
        try:
            return _address(self.raw("ansible_host") or self.host)
        except Invalid:
            return None


def _compatibility(value: Any) -> list[Row]:
    """Imported late: Ansible compiles each imported file anew on every run, and most sites have no rows."""
    if value == []:
        return []
    from .._versions import rows

    return rows.parse(value)


def _address(value: Any) -> str:
    try:
        return str(ipaddress.ip_interface(str(value).strip()).ip)
    except ValueError:
        raise Invalid("it is not an IP address", "Give the host's address on the management network") from None
