# SPDX-License-Identifier: GPL-3.0-or-later
"""Carry out a plan's orders. Each step reads the host again, since another run may have been there."""

import tempfile
import time
from typing import List, Optional

from .._facts import hardware, management, pci
from .._stack import risks
from .._system import files
from .._system.commands import must, run
from .._system.errors import Failure
from .._system.host import Host
from . import image, sriov, tools
from .cards import Survey
from .state import STATE
from .tools import Tools
from .types import Activation, Burn, Card, Functions, Orders

RETURN_WITHIN = 180
SLOW = 1800


def _survey(orders: Orders) -> Survey:
    host = Host()
    found = hardware.read(host)
    return Survey(host, found.devices, found.adapters, management.collect(host, orders["management_address"]))


def _tools() -> Tools:
    found = tools.find()
    if not found:
        raise Failure("Neither mstflint nor the vendor's firmware tools are on the PATH. Install mstflint.")
    return found


def store(orders: Orders) -> None:
    """Firmware, then parameters. No card is touched before every image has passed."""
    found, cards = _tools(), {card["address"]: card for card in _survey(orders).cards()}
    with tempfile.TemporaryDirectory(prefix="ibstack-firmware-") as scratch:
        paths = [image.checked(found, burn, scratch) for burn in orders["burns"]]
        STATE.write({**STATE.read(), "attempt": None})
        for burn, path in zip(orders["burns"], paths):
            for address in burn["cards"]:
                _flash(found, cards[address], burn, path)
    files.remove(*(burn["file"] for burn in orders["burns"] if burn["staged"]))
    for address, parameters in orders["parameters"].items():
        state = STATE.read()
        STATE.write({**state, "set_in": {**state["set_in"], address: Host().boot_id()}})
        words = [f"{name}={value}" for name, value in parameters.items()]
        answer = run([found.config, "-d", address, "-y", "set", *words], SLOW)
        if answer.rc:
            raise Failure(
                f"{found.config} did not set {' '.join(words)} on {cards[address]['name']}: {tools.complaint(answer)}. "
                f"`{found.config} -d {address} show_confs` lists the values that the card takes."
            )


def _note_flashing(address: str, flashing: bool) -> None:
    state = STATE.read()
    STATE.write({**state, "flashing": [each for each in state["flashing"] if each != address] + [address] * flashing})


def _flash(found: Tools, card: Card, burn: Burn, path: str) -> None:
    host, name, device = Host(), card["name"], [found.flint, "-d", card["address"]]
    if any(host.runs(each.flint) for each in (tools.VENDOR, tools.OPEN)) or host.runs("mlxfwmanager"):
        raise Failure(f"{name} was not flashed: a firmware tool is running. Let it finish, then run again.")
    if card["address"] in STATE.read()["flashing"]:
        # A tool that is killed leaves the flash locked.
        run([*device, "-clear_semaphore"], tools.PATIENCE)
    now = tools.read_flash(host, found, card)
    if now["obstacle"]:
        raise Failure(f"{now['obstacle']['reason']}. {now['obstacle']['remedy']}.")
    if now["psid"] != burn["psid"]:
        raise Failure(
            f"{name} was not flashed: its PSID is {now['psid']}, not {burn['psid']}. Correct {burn['label']}."
        )
    stored, wanted = tools.version(now["stored"]), tools.version(burn["version"])
    if stored > wanted and not burn["allow_downgrade"]:
        raise Failure(f"{name} was not flashed: it holds {now['stored']}. Set ib_adapter_allow_downgrade: true.")
    if stored != wanted:
        _note_flashing(card["address"], True)
        answer = run([*device, "-i", path, "-y", "burn"], None)
        if answer.rc:
            how = f"was cut off by signal {-answer.rc}" if answer.rc < 0 else f"failed: {tools.complaint(answer)}"
            raise Failure(
                f"The flash of {name} {how}. The card keeps its old firmware until a new image is complete. Run again."
            )
    _note_flashing(card["address"], False)


def note_attempt(orders: Orders, how: Activation) -> None:
    STATE.write({**STATE.read(), "attempt": {"how": how, "boot_id": Host().boot_id(), "waiting": orders["waiting"]}})


def reset(orders: Orders) -> Optional[str]:
    """Why the cards could not be reset, if so. A reboot then follows."""
    note_attempt(orders, "reset")
    found, objections = _tools(), risks.reasons(_survey(orders).path)
    for address in () if objections else orders["resets"]:
        # With no level, the tool may choose one that reboots the host.
        answer = run([found.reset, "-d", address, "--level", "3", "-y", "reset"], SLOW)
        if answer.rc:
            return f"{found.reset} did not reset {address}: {tools.complaint(answer)}"
    if not objections:
        await_return(orders)
    return "; ".join(objections) or None


def await_return(orders: Orders) -> None:
    host, deadline = Host(), time.monotonic() + RETURN_WITHIN

    def missing() -> List[str]:
        """A port that has become Ethernet may have no RDMA device."""
        parts = ("/infiniband", "/net")
        return [each for each in orders["returning"] if not any(host.listdir(pci.BUS + each + part) for part in parts)]

    while missing():
        if time.monotonic() > deadline:
            raise Failure(
                f"The adapter at {', '.join(missing())} did not come back within {RETURN_WITHIN} s. Look in dmesg, and "
                "power the host off and on."
            )
        time.sleep(1)


def make_functions(orders: Orders) -> None:
    for wanted in orders["functions"]:
        _make(orders, wanted)


def _make(orders: Orders, wanted: Functions) -> None:
    address = wanted["address"]
    present = sriov.read(_survey(orders))[address]["functions"]
    if present and len(present) != wanted["count"]:
        for each in present:
            if each["management"] or (each["used_by"] and not wanted["allow_destroy"]):
                raise Failure(
                    f"The virtual functions of {address} stay: {each['address']} has come into use. Run again."
                )
        # The kernel changes the number only by way of none.
        with open(pci.BUS + address + "/sriov_numvfs", "w") as stream:
            stream.write("0")
    if wanted["count"]:
        must([sriov.PROGRAM, address], SLOW)
        lacking = sriov.unassigned(sriov.read(_survey(orders))[address], wanted["prefix"])
        numbers = [str(each["number"]) for each in lacking if not (each["used_by"] or each["management"])]
        if numbers:
            must([sriov.PROGRAM, address, *numbers], SLOW)
