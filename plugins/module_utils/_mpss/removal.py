# SPDX-License-Identifier: GPL-3.0-or-later
"""What leaves a host when Intel's OFED parts come, and what else would leave with it."""

from typing import Iterable, Sequence

from .._pkg.manager import Manager, Removal
from .._stack import catalog as stack_catalog


def plan(manager: Manager, going: Iterable[str], returning: Iterable[str], keep: Sequence[str]) -> Removal:
    """A package that needs one of those `returning` under the same name, such as dapl, stays and is checked after."""
    leaving = set(going)
    spared = set(stack_catalog.matching(manager.installed(), *keep)) | set(returning)
    bystanders = manager.dependents(leaving - set(returning), spared - leaving) - leaving
    kept = manager.dependents(leaving | bystanders) - bystanders
    return Removal(sorted(leaving), sorted(bystanders), sorted(kept))
