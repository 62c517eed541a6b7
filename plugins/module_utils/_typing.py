# SPDX-License-Identifier: GPL-3.0-or-later
"""The parts of `typing` that Python 3.6 lacks. mypy sees the real ones; at run time a TypedDict is a plain dict."""

from typing import TYPE_CHECKING, Any, Mapping

if TYPE_CHECKING:
    from typing_extensions import Literal, NotRequired, TypedDict
else:

    class TypedDict(dict):
        def __init_subclass__(cls, total: bool = True) -> None:
            """`fields` and `required` let `_system/state.py` check what it reads."""
            own = cls.__annotations__
            required = [key for key, kind in own.items() if total and not isinstance(kind, _Omissible)]
            cls.required = [*getattr(cls, "required", ()), *required]
            cls.fields = {**getattr(cls, "fields", {}), **{key: getattr(own[key], "kind", own[key]) for key in own}}

        def __new__(cls, *given: Any, **named: Any) -> Any:
            if cls is TypedDict:
                return type(given[0], (cls,), {"__annotations__": given[1]})
            return dict(*given, **named)

    class _Omissible:
        def __init__(self, kind: Any) -> None:
            self.kind = kind

    class _Form:
        def __init__(self, meaning: Any) -> None:
            self._meaning = meaning

        def __getitem__(self, argument: Any) -> Any:
            return self._meaning(argument)

    NotRequired = _Form(_Omissible)
    Literal = _Form(lambda words: str)

# What a module or an action gives back to Ansible.
Reply = Mapping[str, object]

__all__ = ["Literal", "NotRequired", "Reply", "TypedDict"]
