# SPDX-License-Identifier: GPL-3.0-or-later
"""Tables that are read only as far as a rule looks. A port has 128 keys and 45 counters, and each is a query."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, Callable, Dict, Iterable, Iterator


class Entries(Sequence):
    def __init__(self, source: Iterable[Any]) -> None:
        self._start = itertools.tee(source, 1)[0]

    def __iter__(self) -> Iterator[Any]:
        return self._start.__copy__()  # type: ignore[attr-defined]

    def __bool__(self) -> bool:
        return any(True for _entry in self)

    def __len__(self) -> int:
        return sum(1 for _entry in self)

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]

    def __eq__(self, other: object) -> bool:
        return list(self) == other


class Values(Mapping):
    """`paths` has the file of each name."""

    def __init__(self, paths: Dict[str, str], read: Callable[[str], Any]) -> None:
        self._paths, self._read = paths, read
        self._known: Dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._known:
            self._known[name] = self._read(self._paths[name])
        return self._known[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)
