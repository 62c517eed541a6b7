# SPDX-License-Identifier: GPL-3.0-or-later
"""Import the library from one file of code. Finding and opening fifty would take half as long as Python's start."""

import marshal
import sys
from types import ModuleType

# The public names of these are in importlib, which is slow to import.
ModuleSpec = type(sys.__spec__)
NAME = f"code.{sys.implementation.cache_tag}"


class Importer:
    """The file holds, by module, its source's path and its marshalled code."""

    def __init__(self, library: str) -> None:
        try:
            with open(f"{library}/{NAME}", "rb") as stream:
                self._modules = marshal.loads(stream.read())
        except (OSError, EOFError, ValueError):
            # After an upgrade of Python, the sources serve.
            self._modules = {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name not in self._modules:
            return None
        source = self._modules[name][0]
        spec = ModuleSpec(name, self, origin=source, is_package=source.endswith("/__init__.py"))  # type: ignore
        spec.has_location = True  # type: ignore[union-attr]
        return spec

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(marshal.loads(self._modules[module.__name__][1]), vars(module))
