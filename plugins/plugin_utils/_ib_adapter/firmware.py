# SPDX-License-Identifier: GPL-3.0-or-later
"""Compare each card's firmware with the entry for its PSID."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...module_utils._ib_adapter.tools import version
from ...module_utils._ib_adapter.types import INFINIBAND
from .._core.media import is_url, on_controller
from .._core.steps import Change, Step
from .settings import Image
from .work import Waiting, Work

if TYPE_CHECKING:
    from ...module_utils._ib_adapter.types import Card, Flash

STAGE = "/var/cache/ibstack/firmware"


def plan(work: Work) -> None:
    images = {image["psid"]: image for image in work.own["firmware"]}
    for card in work.probe["cards"] if images else ():
        flash = work.probe["flash"].get(card["address"])
        psid = card["psid"] or (flash["psid"] if flash else None)
        if flash and psid in images:
            _compare(work, card, flash, images[psid])
        elif card["bridge"] and psid in images:
            work.notices.append(f"{card['name']} manages the NVLink switches, so its firmware is left alone.")
        elif not card["bridge"] and work.context.final and any(port["type"] == INFINIBAND for port in card["ports"]):
            why = f"ib_adapter_firmware has no entry for its PSID, {psid}" if psid else "its PSID cannot be read"
            work.notices.append(f"The firmware of {card['name']} was not checked: {why}.")


def _compare(work: Work, card: Card, flash: Flash, image: Image) -> None:
    name, wanted, label = card["name"], image["version"], image["label"]
    stored = flash["stored"] or card["running"]
    cut_off = card["address"] in work.probe["state"]["flashing"]
    if version(stored) == version(wanted) and not (cut_off and flash["obstacle"] and work.own["allow_flash"]):
        if card["running"] and version(card["running"]) != version(wanted):
            work.waiting.append(Waiting(card, "firmware", wanted))
        return
    if not work.own["allow_flash"]:
        pending = f", and holds {stored} for its next start" if version(stored) != version(card["running"]) else ""
        work.notices.append(
            f"{name} runs firmware {card['running'] or 'of an unknown version'}{pending}; {label} says {wanted}. "
            "To flash it, set ib_adapter_allow_flash: true."
        )
    elif version(stored) > version(wanted) and not work.own["allow_downgrade"]:
        remedy = "Raise the version, or set ib_adapter_allow_downgrade: true"
        work.context.refuse(f"{label}.version", wanted, f"{name} has the newer firmware {stored}", remedy)
    elif not (image["source"] and image["checksum"]):
        work.context.refuse(f"{label}.source", None, f"{name} has firmware {stored}", "Give the image and its checksum")
    elif flash["obstacle"] and (flash["obstacle"]["lasting"] or not cut_off):
        work.blocked(f"{label}.version", wanted, flash["obstacle"])
    else:
        work.needs_tools = True
        _order(work, card, image, image["source"], image["checksum"])
        change = Change(name, "firmware at the next start", stored, wanted)
        work.stores.append(Step(f"flash {name} with {wanted}", change))
        if version(card["running"]) != version(wanted):
            work.waiting.append(Waiting(card, "firmware", wanted))


def _order(work: Work, card: Card, image: Image, source: str, checksum: str) -> None:
    for burn in work.burns:
        if burn["psid"] == image["psid"]:
            burn["cards"].append(card["address"])
            return
    staged = is_url(source) or not image["remote_src"]
    file = f"{STAGE}/{image['psid']}-{image['version']}" if staged else source
    if staged:
        work.stage.append({"source": on_controller(source), "checksum": checksum, "remote_src": False, "dest": file})
    work.burns.append(
        {
            "label": image["label"],
            "cards": [card["address"]],
            "psid": image["psid"],
            "version": image["version"],
            "file": file,
            "checksum": checksum,
            "staged": staged,
            "allow_downgrade": work.own["allow_downgrade"],
        }
    )
