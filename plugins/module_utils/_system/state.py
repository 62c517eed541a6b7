# SPDX-License-Identifier: GPL-3.0-or-later
"""What a release stores for later runs, and later releases, to read."""

import json
import os
from typing import Any, Callable, Dict, Generic, Optional, Sequence, Type, TypeVar, cast

from .errors import Failure
from .files import write_atomic
from .host import Host

HOME = "/var/lib/ibstack"

T = TypeVar("T")
Migration = Callable[[Dict[str, Any]], Dict[str, Any]]


class StateError(Failure):
    """A file that this release must not act on."""


def state_path(role: str, name: str = "state.json") -> str:
    return os.path.join(HOME, role, name)


class Stored(Generic[T]):
    """A JSON file that holds one TypedDict, and its `format`.

    `empty` stands for a file that is not there, and for the keys that one lacks. The first of the `migrations` turns
    format 1 into 2, and so on. A format changes by appending one.
    """

    def __init__(
        self, path: str, shape: Type[T], empty: Optional[T] = None, migrations: Sequence[Migration] = ()
    ) -> None:
        self.path, self._shape, self._empty, self._migrations = path, shape, empty, migrations
        self.format = len(migrations) + 1

    def find(self, host: Optional[Host] = None) -> Optional[T]:
        """None too for a user who may not read it: only root changes a host, and the planners say so."""
        host = host or Host()
        readable = host.exists(self.path) and os.access(host.path(self.path), os.R_OK)
        return self.parse(host.read(self.path) or "") if readable else None

    def read(self, host: Optional[Host] = None) -> T:
        if self._empty is None and not (host or Host()).exists(self.path):
            raise StateError(f"{self.path} is missing. Restore it from a backup.")
        return self.find(host) or cast(T, json.loads(json.dumps(self._empty)))

    def parse(self, text: str) -> T:
        try:
            found = json.loads(text)
        except (ValueError, RecursionError):
            found = None
        return self.upgrade(found)

    def upgrade(self, found: Any) -> T:
        if not isinstance(found, dict) or not isinstance(found.get("format"), int) or found["format"] < 1:
            raise self._damaged("it is not the JSON that the collection writes")
        if found["format"] > self.format:
            raise StateError(
                f"{self.path} has format {found['format']}, and this release reads up to {self.format}. Use the "
                "release of the collection that wrote it, or a later one."
            )
        for migrate in self._migrations[found["format"] - 1 :]:
            found = migrate(found)
        found = {**json.loads(json.dumps(self._empty or {})), **found, "format": self.format}
        wrong = _misfit(found, self._shape)
        if wrong is not None:
            raise self._damaged(f"{wrong[1:]} is missing or of the wrong type")
        return cast(T, found)

    def _damaged(self, why: str) -> StateError:
        return StateError(f"{self.path} is damaged: {why}. Restore it from a backup, or move it away.")

    def text(self, content: T) -> str:
        return json.dumps(dict(cast(Any, content), format=self.format), indent=1, sort_keys=True) + "\n"

    def write(self, content: T) -> None:
        """For root alone."""
        write_atomic(self.path, self.text(content), 0o600)


def _misfit(value: Any, shape: Any) -> Optional[str]:
    """The place of the first value that is not of its type."""
    inner: Sequence[Any] = getattr(shape, "__args__", None) or ()
    if shape is Any or (value is None and type(None) in inner):
        return None
    if type(None) in inner or str(shape).startswith("typing.Union"):
        places = [_misfit(value, each) for each in inner]
        return None if None in places else places[0]
    if hasattr(shape, "fields") and isinstance(value, dict):
        keys = [key for key in shape.fields if key in value or key in shape.required]
        parts = [(key, value.get(key, NotImplemented), shape.fields[key]) for key in keys]
    elif len(inner) == 2 and isinstance(value, dict):
        parts = [(key, each, inner[1]) for key, each in value.items()]
    elif len(inner) == 1 and isinstance(value, list):
        parts = [(index, each, inner[0]) for index, each in enumerate(value)]
    else:
        return None if not inner and isinstance(value, (int, float) if shape is float else shape) else ""
    found = ((key, _misfit(each, kind)) for key, each, kind in parts)
    return next((f".{key}{place}" for key, place in found if place is not None), None)
