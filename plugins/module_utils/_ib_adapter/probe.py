# SPDX-License-Identifier: GPL-3.0-or-later
"""The cards, and what only the firmware tools can tell of them."""

from concurrent.futures import ThreadPoolExecutor
from typing import List

from .._facts import firmware
from .._facts.observation import Known
from .._system.host import Host
from . import sriov, tools
from .cards import Survey
from .state import STATE
from .types import Card, Flash, Options, Probe

# A query takes seconds, so the cards are asked side by side.
AT_ONCE = 8
SRIOV_PARAMETERS = ["SRIOV_EN", "NUM_OF_VFS"]


def probe(host: Host, facts: Known, options: Options) -> Probe:
    survey, found = Survey(host, facts["devices"], facts["adapters"], facts["management"]), tools.find()
    cards = survey.cards()
    functions = {} if options["functions"] is None else sriov.read(survey)
    reachable = [card for card in cards if not card["bridge"]]
    flashed = [card for card in reachable if options["psids"] and card["psid"] in (None, *options["psids"])]

    def names(card: Card) -> List[str]:
        addresses = [address for port in card["ports"] for address in port["functions"]]
        short = any(functions[address]["most"] < (options["functions"] or 0) for address in addresses if functions)
        return [*(options["parameters"] or ()), *(SRIOV_PARAMETERS if short else ())]

    def flash(card: Card) -> Flash:
        read: Flash = tools.read_flash(host, found, card) if found else {"psid": None, "stored": None, "obstacle": None}
        return {**read, "stored": read["stored"] or firmware.next_boot(host, card["address"])}

    configured = [card for card in reachable if found and names(card)]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        flashes = list(pool.map(flash, flashed))
        settings = list(
            pool.map(lambda card: tools.read_configuration(host, found or tools.OPEN, card, names(card)), configured)
        )
    return {
        "tools": found is not None,
        "cards": cards,
        "flash": {card["address"]: each for card, each in zip(flashed, flashes)},
        "configuration": {card["address"]: each for card, each in zip(configured, settings)},
        "sriov": functions,
        "state": STATE.read(host),
    }
