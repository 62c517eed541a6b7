# SPDX-License-Identifier: GPL-3.0-or-later
"""What the command has in place of `typing`. Importing that and evaluating annotations would be an eighth of a run."""

import collections
from types import ModuleType


class _Subscriptable(type):
    def __getitem__(cls, arguments: object) -> type:
        return cls


class Anything(metaclass=_Subscriptable):
    """Any, List[str], TypeVar("T") and the base Generic[T]."""

    def __init__(self, *given: object, **named: object) -> None:
        pass


class _Record(type):
    def __new__(cls, name: str, bases: tuple, body: dict) -> type:  # type: ignore[misc]
        if not bases:
            return super().__new__(cls, name, bases, body)
        fields = list(type(name, (), body).__annotations__)
        plain = collections.namedtuple(name, fields)  # type: ignore[misc]
        plain.__new__.__defaults__ = tuple(body[field] for field in fields if field in body)
        return type(name, (plain,), {key: value for key, value in body.items() if key not in fields})


class Typing(ModuleType):
    TYPE_CHECKING = False

    class NamedTuple(metaclass=_Record):
        pass

    @staticmethod
    def cast(kind: object, value: object) -> object:
        return value

    def __getattr__(self, name: str) -> type:
        if not name[0].isupper():
            raise AttributeError(name)
        return Anything
