# SPDX-License-Identifier: GPL-3.0-or-later
"""mstflint's programs, or the same ones under the names that the vendor's firmware tools give them."""

import re
from typing import Dict, NamedTuple, Optional, Sequence, Tuple

from .._system.commands import Result, run, tail, which
from .._system.host import Host
from .types import Card, Configuration, Flash, Obstacle, Parameter

LOCKDOWN = "/sys/kernel/security/lockdown"
PATIENCE = 120


class Tools(NamedTuple):
    flint: str
    config: str
    reset: str


VENDOR, OPEN = Tools("flint", "mlxconfig", "mlxfwreset"), Tools("mstflint", "mstconfig", "mstfwreset")


def find() -> Optional[Tools]:
    return next((each for each in (VENDOR, OPEN) if which(each.flint) and which(each.config)), None)


def version(text: Optional[str]) -> Tuple[int, ...]:
    """The tools pad the parts with zeros, and sysfs may not."""
    return tuple(int(part) for part in re.findall(r"[0-9]+", text or ""))


def complaint(answer: Result) -> str:
    """The tools write their errors to standard output."""
    said = answer.out + "\n" + answer.err
    return " ".join(tail(said[said.find("-E- ") :] if "-E- " in said else said, 4).split()).rstrip(".")[:400]


def labelled(output: str) -> Dict[str, str]:
    return dict(re.findall(r"^(\S[^:\n]*):[ \t]+(\S+)", output, re.M))


def read_flash(host: Host, tools: Tools, card: Card) -> Flash:
    answer = run([tools.flint, "-d", card["address"], "query"], PATIENCE)
    found = labelled(answer.out)
    if answer.rc or "FW Version" not in found:
        return {"psid": None, "stored": None, "obstacle": obstacle(host, tools.flint, card, answer)}
    return {"psid": found.get("PSID"), "stored": found["FW Version"], "obstacle": None}


def read_configuration(host: Host, tools: Tools, card: Card, names: Sequence[str]) -> Configuration:
    """One parameter that the card lacks fails a query by name, so only the elements of arrays are asked for so."""
    query = [tools.config, "-d", card["address"], "-e", "query"]
    answer = run(query, PATIENCE)
    # It also ends with an error when only some parameters could not be read.
    found = parameters(answer.out)
    if not found:
        return {"parameters": {}, "obstacle": obstacle(host, tools.config, card, answer)}
    for name in names:
        if name.partition("[")[0] in found and name not in found:
            found.update(parameters(run([*query, name], PATIENCE).out))
    return {"parameters": {name: found[name] for name in names if name in found}, "obstacle": None}


def parameters(output: str) -> Dict[str, Parameter]:
    head, _break, table = output.partition("Configurations:")[2].partition("\n")
    columns = re.findall(r"Default|Current|Next Boot", head)
    found: Dict[str, Parameter] = {}
    for read_only, name, rest in re.findall(r"^(?=[* ])\*? *(RO +)?([A-Z]\w*(?:\[[0-9]+\])?) +(\S.*)", table, re.M):
        cells = dict(zip(columns, rest.split()))
        if len(rest.split()) == len(columns) and "Next Boot" in cells:
            current = None if cells.get("Current") == "N/A" else cells.get("Current")
            found[name] = {"current": current, "next_boot": cells["Next Boot"], "read_only": bool(read_only)}
    return found


def obstacle(host: Host, program: str, card: Card, answer: Result) -> Obstacle:
    said = f"{program} cannot read {card['name']} ({complaint(answer)})"
    if re.search(r"\[(integrity|confidentiality)\]", host.value(LOCKDOWN) or ""):
        reason = f"{said}: the kernel is locked down, as under Secure Boot, and keeps it from the card"
        remedy = "Boot once without Secure Boot, or install the vendor's firmware tools with signed kernel modules"
        return {"reason": reason, "remedy": remedy, "lasting": True}
    if not re.search(r"unsupported.device", said, re.I):
        return {"reason": said, "remedy": "Look in dmesg, and run the command by hand", "lasting": False}
    if card["legacy"]:
        remedy = "Install a release before 4.26, which dropped ConnectX-3"
        return {"reason": f"{said}: the tool is too new for this card", "remedy": remedy, "lasting": False}
    remedy = "Install a newer mstflint, or the vendor's firmware tools"
    return {"reason": f"{said}: the tool is too old for this card", "remedy": remedy, "lasting": False}
