# SPDX-License-Identifier: GPL-3.0-or-later
"""Tell the remains of an old OFED from the builds of the present stack and of MPSS."""

from typing import Iterable, List

from .._stack import catalog


def of_mpss(installed: Iterable[str]) -> List[str]:
    """MPSS replaces dapl with a build of its own when it installs its OFED parts."""
    names = list(installed)
    found = catalog.matching(names, catalog.MPSS, catalog.MPSS_OFED)
    return found + (catalog.matching(names, catalog.MPSS_DAPL) if catalog.matching(found, "ofed-driver*") else [])


def leftovers(installed: Iterable[str], owned: Iterable[str]) -> List[str]:
    """What an old OFED has left beside a vendor stack that is in place."""
    names = list(installed)
    return sorted(set(catalog.matching(names, catalog.LEGACY)) - set(owned) - set(of_mpss(names)))
