# SPDX-License-Identifier: GPL-3.0-or-later
"""Check a firmware image before it comes near a card."""

import os
import shutil
import zipfile
import zlib

from .._pkg import archive
from .._system.commands import run
from .._system.errors import Failure
from . import tools
from .tools import Tools
from .types import Burn

LARGEST = 512 * archive.MEGABYTE


def checked(found: Tools, burn: Burn, scratch: str) -> str:
    """The path of the image, which is whole and has the PSID and the version that the inventory says."""
    label, remedy = (
        burn["label"],
        "Nothing was flashed. Fetch the image for this PSID and version from the card's maker",
    )
    archive.verify(burn["file"], burn["checksum"], label + ".checksum")
    path = _unzipped(burn, scratch) if zipfile.is_zipfile(burn["file"]) else burn["file"]
    for command in ("verify", "query"):
        answer = run([found.flint, "-i", path, command], tools.PATIENCE)
        if answer.rc or "wrong CRC" in answer.out:
            raise Failure(
                f"{label}.source is damaged, is no firmware image, or is of a kind that this {found.flint} is too old "
                f"for: {tools.complaint(answer)}. {remedy}."
            )
    image = tools.labelled(answer.out)
    if image.get("PSID") != burn["psid"]:
        raise Failure(f"{label}.psid is {burn['psid']}, but its image is for the PSID {image.get('PSID')}. {remedy}.")
    if tools.version(image.get("FW Version")) != tools.version(burn["version"]):
        raise Failure(f"{label}.version is {burn['version']}, but its image holds {image.get('FW Version')}. {remedy}.")
    return path


def _unzipped(burn: Burn, scratch: str) -> str:
    label, target = burn["label"] + ".source", os.path.join(scratch, burn["psid"] + ".bin")
    try:
        with zipfile.ZipFile(burn["file"]) as zipped:
            images = [each for each in zipped.infolist() if each.filename.lower().endswith(".bin")]
            images = [each for each in images if not os.path.basename(each.filename).startswith(".")]
            if len(images) != 1:
                raise Failure(f"{label} holds {len(images)} .bin files, not one. Unpack it, and name the image.")
            if images[0].file_size > LARGEST:
                raise Failure(f"{label} holds over {LARGEST // archive.MEGABYTE} MiB. Name a firmware image.")
            with zipped.open(images[0]) as source, open(target, "wb") as stream:
                shutil.copyfileobj(source, stream)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise Failure(f"{label} cannot be unpacked: {error}. Nothing was flashed. Fetch the file again.") from None
    return target
