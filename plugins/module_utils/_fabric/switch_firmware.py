# SPDX-License-Identifier: GPL-3.0-or-later
"""The firmware of a subnet's switches, from vendstat. Other makers' switches are silent, as are those with a key."""

import re
import struct
import zlib
from collections import defaultdict
from typing import Dict, List, Optional, Tuple

from .._subnet.managers import command
from .._system.commands import Result, run
from . import queries

SWITCH = re.compile(
    r'^devid=(\w+)\n(?:\w+=.*\n)*Switch\s+\d+\s+"S-([0-9a-f]{16})".* port 0 lid (\d+) lmc \d+$',
    re.M,
)
DEVICE_ID = re.compile(r"^hw_dev_id:\s+0x([0-9a-f]+)", re.M)
VERSION = re.compile(r"^fw_version:\s+(\d+)\.(\d+)\.(\d+)", re.M)
REPLY = re.compile(r"^rcv buf\n((?:[0-9a-f]{4}\s)+)", re.M)
# For a later chip than Quantum, vendstat prints fields of 8 bits, which cannot hold a version such as 31.2012.1024.
# The reply has the wide ones all the same, at this offset, and -dd shows the reply.
QUANTUM, WIDE_FIELDS = 0xD2F0, 100


def read(device: str, port: int, discovery: str) -> Dict[str, str]:
    """By GUID, for those switches in ibnetdiscover's output that answer."""
    chips: Dict[str, List[Tuple[str, str]]] = defaultdict(list)
    for chip, guid, lid in SWITCH.findall(discovery):
        if 0 < int(lid) < 0xC000:
            chips[chip].append(("0x" + guid, lid))
    vendstat = [*command("vendstat", device, port), "-t", queries.PACKET_MILLISECONDS, "-dd", "-N"]

    def question(switch: Tuple[str, str]) -> Optional[str]:
        return parse(run([*vendstat, switch[1]], queries.TOOL_SECONDS))

    found, until = {}, queries.deadline()
    for switches in sorted(chips.values(), key=len):
        # Neighbours tend to be silent together, so the first few must come from all over the fabric.
        switches.sort(key=lambda switch: zlib.crc32(switch[0].encode()))
        found.update({guid: version for (guid, _lid), version in queries.ask(switches, question, until).items()})
    return found


def parse(answer: Result) -> Optional[str]:
    chip, printed = DEVICE_ID.search(answer.out), VERSION.search(answer.out)
    if answer.rc or not chip or not printed:
        return None
    major, minor, build = map(int, printed.groups())
    if int(chip.group(1), 16) > QUANTUM:
        reply = bytes.fromhex("".join("".join(REPLY.findall(answer.err)[-1:]).split()))
        if len(reply) < WIDE_FIELDS + 12:
            return None
        major, minor, build = struct.unpack_from(">III", reply, WIDE_FIELDS)
    return f"{major}.{minor}.{build:04}" if major else None
