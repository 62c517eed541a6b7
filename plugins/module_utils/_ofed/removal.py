# SPDX-License-Identifier: GPL-3.0-or-later
"""What must leave a host before a stack comes, and what else would leave with it."""

from typing import Iterable, List, Mapping, Sequence, Set

from .._pkg.manager import Manager, Removal
from .._stack import catalog
from .._system.errors import Failure


def conflicts(installed: Mapping[str, Sequence[str]], owned: Iterable[str], wanted: str) -> Set[str]:
    """`owned` is what this role installed for the old stack: nothing, if somebody else installed it."""
    found = set(owned) & set(installed)
    shared = catalog.matching(installed, catalog.SHARED, catalog.LEGACY)
    if wanted == "inbox" and found:
        shared = [n for n in shared if n.startswith("kernel-ib") or any(map(catalog.VENDOR_BUILD.search, installed[n]))]
    optional = catalog.matching(installed, catalog.OPTIONAL)
    optional = [name for name in optional if any(map(catalog.OPTIONAL_BUILD.search, installed[name]))]
    return found.union(shared, optional, catalog.matching(installed, catalog.VENDOR))


def plan(manager: Manager, going: Set[str], displaced: Sequence[str], keep: Sequence[str]) -> Removal:
    """`displaced` are patterns of other software that cannot stay."""
    installed = manager.installed()
    spared = set(catalog.matching(installed, catalog.ALWAYS_KEPT, catalog.MPSS, *keep))
    in_the_way = set(catalog.matching(installed, *displaced)) - going
    others = in_the_way - spared
    bystanders = others | manager.dependents(going | others, spared)
    kept = (in_the_way | manager.dependents(going | in_the_way)) - bystanders
    return Removal(sorted(going), sorted(bystanders), sorted(kept))


def aside(manager: Manager, removal: Removal) -> List[str]:
    """The kept packages that leave for the length of the install: dpkg cannot bear an unmet dependency. rpm can."""
    return removal.kept if manager.form == "deb" else []


def exposed(manager: Manager, removal: Removal) -> List[str]:
    """The kept packages that a vendor's script may remove, and so need a copy. It leaves the base system alone."""
    base = set(catalog.matching(removal.kept, catalog.ALWAYS_KEPT))
    base |= manager.dependents(base) if base else set()
    return sorted(set(removal.kept) - base | set(catalog.matching(removal.kept, catalog.APPLICATIONS)))


def spare_vital(manager: Manager, removal: Removal) -> None:
    """No consent covers these."""
    leaving = removal.bystanders + aside(manager, removal)
    vital = sorted(set(catalog.matching(leaving, catalog.VITAL)) | manager.essential().intersection(leaving))
    if vital:
        raise Failure(
            f"The host cannot do without {', '.join(vital)}, which would leave with the old stack, if only during the "
            f"install. These packages depend on that stack, or are in the new one's way: "
            f"{', '.join(sorted(leaving))}. On an RPM host, list the one that leads there in ofed_keep_packages; on "
            "the Debian family, install a build of it that needs no RDMA library, or use ofed_repository."
        )
