# SPDX-License-Identifier: GPL-3.0-or-later
"""The text of the command: the collection's own sources, and a launcher that holds one host's settings."""

from __future__ import annotations

import functools
import re
from typing import TYPE_CHECKING

from ...module_utils._ib_check import probe
from ...module_utils._registry import ROLES
from ...module_utils._system.host import Host
from .._core.roles import COLLECTION

if TYPE_CHECKING:
    from ...module_utils._findings.node import Expect
    from ...module_utils._ib_check.types import Settings

# -S skips the site packages, and os._exit the freeing of objects.
LAUNCHER = """\
#!{python} -IS
{head}import gc
import os
import sys


def expect():
{imports}

    return {expect}


SETTINGS = {settings}
LIBRARY = "{library}"

gc.disable()
sys.path.insert(0, LIBRARY)
try:
    from ibstack._ib_check.compiled import Importer

    sys.meta_path.insert(0, Importer(sys.path.pop(0)))
    from ibstack._ib_check.untyped import Typing

    sys.modules["typing"] = Typing("typing")
    from ibstack._ib_check.command import main
except Exception as error:
    sys.stderr.write("ibstack-check: %r. Run the role ib_check again.\\n" % error)
    sys.exit(2)

status = main(dict(SETTINGS, expect=expect), sys.argv[1:])
sys.stderr.flush()
os._exit(status)
"""


@functools.cache
def sources() -> probe.Sources:
    """All that roles share, with every rule and fact. None of it may import another role's package."""
    # UFM's client needs Ansible.
    others = {"_registry.py", "_ufm_api", *(f"_{role}" for role in ROLES if role != "ib_check")}
    found = probe.read(Host(), str(COLLECTION / "plugins/module_utils"))
    return {"__init__.py": "", **{path: text for path, text in found.items() if path.partition("/")[0] not in others}}


@functools.cache
def release() -> str:
    return probe.digest(sources())


def release_of(launcher: str) -> str | None:
    return next(iter(re.findall(rf'"{probe.LIBRARIES}/(\w+)"', launcher)), None)


def launcher(python: str, expect: Expect, settings: Settings, head: str) -> str:
    imports: set[tuple[str, str]] = set()
    return LAUNCHER.format(
        python=python,
        head=head,
        library=f"{probe.LIBRARIES}/{release()}",
        expect=_source(expect, imports, "    "),
        settings=_source({key: value for key, value in settings.items() if key != "expect"}, imports, ""),
        imports="\n".join(f"    from {probe.PACKAGE}.{module} import {name}" for module, name in sorted(imports)),
    )


def _source(value: object, imports: set[tuple[str, str]], indent: str) -> str:
    """Python for a value, an item a line so that --diff shows what changes. Adds its types to `imports`."""
    if isinstance(value, dict):
        opening, items, closing = "{", [(f"{key!a}: ", item) for key, item in value.items()], "}"
    elif hasattr(value, "_asdict"):
        kind = type(value)
        imports.add((kind.__module__.partition(".module_utils.")[2], kind.__name__))
        opening, items, closing = f"{kind.__name__}(", [(f"{key}=", item) for key, item in value._asdict().items()], ")"
    elif isinstance(value, (tuple, list)) and value:
        (opening, closing), items = ("(", ")") if isinstance(value, tuple) else ("[", "]"), [("", one) for one in value]
    else:
        return ascii(value)
    inner = indent + "    "
    lines = "".join(f"{inner}{label}{_source(item, imports, inner)},\n" for label, item in items)
    return f"{opening}\n{lines}{indent}{closing}"
