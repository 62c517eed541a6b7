# SPDX-License-Identifier: GPL-3.0-or-later
"""Made-up firmware images that the real mstflint reads, and cards for `files/firmware_tools.py` to play."""

import hashlib
import json
import struct
import zipfile
from pathlib import Path

TOOLS = Path(__file__).parent / "files/firmware_tools.py"
PROGRAMS = ("mstflint", "mstconfig", "mstfwreset", "power-on")
HEADER, BOOT, GUIDS, INFO = 0x38, 8, 6, 10
PARAMETERS = {
    "LINK_TYPE_P1": 1,
    "SRIOV_EN": 0,
    "NUM_OF_VFS": 0,
    "ADVANCED_PCI_SETTINGS": 0,
    "PCI_WR_ORDERING": 0,
    "KEEP_IB_LINK_UP_P1": 0,
    "PF_BAR2_SIZE": 0,
    "SPLIT_PORT[0]": 0,
    "SPLIT_PORT[1]": 0,
}


def _sealed(words):
    """With the format's CRC: polynomial 0x100b over the words and 16 zero bits, inverted."""
    value = 0xFFFF
    for bit in "".join(f"{word:032b}" for word in words) + "0" * 16:
        value = ((value << 1 | int(bit)) ^ (0x100B if value & 0x8000 else 0)) & 0xFFFF
    return [*words, value ^ 0xFFFF]


def _summing_to_zero(word):
    return word | (-sum(word.to_bytes(4, "big")) & 0xFF) << 24


def image(psid, version):
    """An FS2 image with a boot section, GUIDs and the image's information, and no code."""
    major, minor, patch = map(int, version.split("."))
    name = struct.unpack(">4I", psid.encode().ljust(16, b"\0"))
    tags = [1 << 24 | 8, major << 16, minor << 16 | patch, 3 << 24 | 4, 4099, 4 << 24 | 16, *name, 0xFF << 24]
    guids = [word for number in range(6) for word in (0x0002C900, number + 1)]
    guids_at = HEADER + 4 * BOOT
    info_at = guids_at + 4 * (len(guids) + 5)
    body = _sealed([0, BOOT - 4, *[0] * (BOOT - 3)])
    body += _sealed([GUIDS, len(guids), 0, info_at, *guids]) + _sealed([INFO, len(tags), 0, 0xFF000000, *tags])
    header = [0x4D544657, 0x8CDFD000, 0xDEAD9270, 0x4154BEEF, 0, 0, 0, 0, 0xFFFF, 0, _summing_to_zero(0x0B)]
    header += [_summing_to_zero(info_at + 16), HEADER + 4 * len(body), guids_at + 16]
    return struct.pack(f">{len(header) + len(body)}I", *header, *body).ljust(4096, b"\xff")


def entry(directory, psid, version, content=None, zipped=False):
    """An entry of ib_adapter_firmware, and its file."""
    path, content = directory / f"fw {psid} {version}.bin", content or image(psid, version)
    if zipped:
        path = path.with_suffix(".bin.zip")
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(path.stem, content)
    else:
        path.write_bytes(content)
    checksum = f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}"
    return {"psid": psid, "version": version, "source": str(path), "checksum": checksum}


def card(*addresses, psid="MT_0000000223", version="20.39.1002", parameters=None, **more):
    """For `more`, see the program."""
    values = {name: value for name, value in (PARAMETERS | (parameters or {})).items() if value is not None}
    usual = {"addresses": addresses, "psid": psid, "running": version, "stored": version, "burns": 0}
    return usual | {"current": dict(values), "next": values} | more


def install(directory, *cards):
    """The programs look for the cards beside themselves."""
    directory.mkdir(parents=True, exist_ok=True)
    for name in PROGRAMS:
        (directory / name).write_text("#!/usr/bin/python3\n" + TOOLS.read_text())
        (directory / name).chmod(0o755)
    (directory / "cards.json").write_text(json.dumps(cards))
    return directory
