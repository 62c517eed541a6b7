# SPDX-License-Identifier: GPL-3.0-or-later
"""Replace the host names, addresses, GUIDs and serial numbers of a capture."""

from __future__ import annotations

import json
import os
import re

from ...module_utils._facts.captured import Capture, Notes
from ...module_utils._facts.types import Holder
from .pseudonyms import Pseudonyms

# udev can name an interface or a device after its MAC address or GUID, and Hyper-V names its buses by UUID.
_IN_A_NAME = re.compile(r"(?<=[a-z]x)(?:[0-9a-f]{16}|[0-9a-f]{12})(?![0-9a-f])")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_FACTORY = re.compile(r"(MT\d+ +)?ConnectX[\w -]* Mellanox Technologies")
_OWN_PREFIXES = ("0000", "fe80", "fec0")


def anonymized(capture: Capture, names: Pseudonyms) -> Capture:
    text = _IN_A_NAME.sub(lambda found: names.hardware(found[0]), json.dumps(capture))
    found: Capture = json.loads(_UUID.sub(lambda uuid: names.digits(uuid[0], 32), text))
    found["files"] = {path: _attribute(path, content, names) for path, content in found["files"].items()}
    _replace_in_notes(found["notes"], names)
    found["hostname"] = names.host(capture["hostname"])
    return found


def _attribute(path: str, content: str, names: Pseudonyms) -> str:
    directory, name = os.path.split(path)
    value = content.strip()
    if not value:
        return content
    if name in ("node_guid", "sys_image_guid", "address") or directory.endswith("/gids"):
        return _identifier(value, names) + "\n"
    if name == "node_desc" and not _FACTORY.fullmatch(value):
        return f"{names.host(value.split()[0])} {os.path.basename(directory)}\n"
    return names.word("serial", value) + "\n" if name == "serialnumber" else content


def _identifier(value: str, names: Pseudonyms) -> str:
    """A GUID, or a GID or IPoIB address, which end with a subnet's prefix and a GUID. Its colons stay."""
    digits = value.lower().replace(":", "")
    head, prefix, guid = digits[:-32], digits[-32:-16], digits[-16:]
    if prefix and not prefix.startswith(_OWN_PREFIXES):
        prefix = prefix[:4] + names.digits(prefix, len(prefix[4:]))
    replaced = iter(head + prefix + names.hardware(guid))
    return "".join(sign if sign == ":" else next(replaced) for sign in value)


def _replace_in_notes(notes: Notes, names: Pseudonyms) -> None:
    facts = notes["facts"]
    for interface, settings in notes["interfaces"].items():
        settings["addresses"] = settings["addresses"] and [names.address(each) for each in settings["addresses"]]
        for profile in settings["saved"]:
            profile["addresses"] = [names.address(each) for each in profile["addresses"]]
            profile["file"] = _file(profile["file"], interface, names)
    facts["rule_sources"] = facts["rule_sources"] and [names.network(each) for each in facts["rule_sources"]]
    management = facts["management"]
    management["address"] = management["address"] and names.address(management["address"])
    management["holders"] = [_holder(each, names) for each in management["holders"]]
    for kernel in (facts["stack"]["kernel"], facts["stack"]["next_kernel"]):
        # A key that DKMS or mokutil made is named after the host or the site.
        if kernel and kernel["signer"] and not re.match("Mellanox|NVIDIA", kernel["signer"]):
            kernel["signer"] = names.word("signer", kernel["signer"])


def _file(path: str, interface: str, names: Pseudonyms) -> str:
    """A site may call a file anything. The name stays only if it tells no more than the interface's."""
    directory, name = os.path.split(path)
    usual = rf"(\d\d-)?((ifcfg|netplan|ibstack)-)*({re.escape(interface)}|interfaces)(\.(network|nmconnection|cfg))?"
    return path if re.fullmatch(usual, name) else os.path.join(directory, names.word("file", name))


def _holder(holder: Holder, names: Pseudonyms) -> Holder:
    """A mount names its server and the site's projects, and a process a user's program."""
    if holder["kind"] == "mount":
        detail = re.sub(r"(?<= mount of ).*(?= over )", lambda found: names.word("source", found[0]), holder["detail"])
        return {**holder, "name": "/" + names.word("mount", holder["name"]), "detail": detail}
    if holder["kind"] == "process" and not holder["service"]:
        return {**holder, "name": names.word("process", holder["name"])}
    return holder
