# SPDX-License-Identifier: GPL-3.0-or-later
"""Today's cabling as a plan in CSV."""

from __future__ import annotations

import csv
import io
from functools import cache

from ..._hostlist import natural
from .names import Names, guid_in
from .plan_file import COLUMNS
from .wiring import Wiring


def as_csv(wiring: Wiring) -> str:
    names = Names(wiring)

    @cache
    def cell(guid: str) -> str:
        name = " ".join(wiring.name(guid).split())
        if name == guid or list(names.find(name)) != [guid] or not name.isprintable():
            # Both forms of ibnetdiscover's output have an adapter's port GUID.
            return next((port["guid"] for port in wiring.nodes[guid].get("ports", ()) if port["guid"]), guid)
        # A spreadsheet would take it for a formula, a number or a date.
        return name if name[0].isalpha() or guid_in(name) else f"'{name}"

    order = cache(lambda guid: natural(cell(guid)))
    cables = [(b, a) if wiring.is_switch(b[0]) and order(b[0]) < order(a[0]) else (a, b) for a, b in wiring.cables]
    text = io.StringIO()
    # Some spreadsheets split at a semicolon too, unless it is in quotes.
    plain, quoted = (csv.writer(text, lineterminator="\n", quoting=way) for way in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL))
    plain.writerow(COLUMNS)
    for a, b in sorted(cables, key=lambda cable: (order(cable[0][0]), cable[0][1])):
        (quoted if ";" in cell(a[0]) + cell(b[0]) else plain).writerow((cell(a[0]), a[1], cell(b[0]), b[1]))
    return text.getvalue()
