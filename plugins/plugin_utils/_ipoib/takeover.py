# SPDX-License-Identifier: GPL-3.0-or-later
"""Take the definitions of our interfaces out of the files of others."""

from __future__ import annotations

from collections.abc import Collection

from ...module_utils._ipoib.definitions import INTERFACES
from ...module_utils._ipoib.types import Edit
from .backends import ifupdown as ifupdown_backend
from .claims import Claim
from .readers import ifupdown, netplan
from .readers.yaml_text import Unreadable, below
from .types import Context


def edits(context: Context, claims: list[Claim], files: Collection[str]) -> list[Edit]:
    """`files` are the paths that we write."""
    shared = context.probe["shared"]
    texts = dict(shared)
    changes: dict[str, Edit] = {}
    for claim in claims:
        for obstacle in claim.obstacles:
            _refuse(context, claim, obstacle)
        for path in () if claim.pattern else claim.files:
            if claim.backend == "netplan":
                texts[path] = netplan.cut(texts[path], claim.kind, claim.name)
            elif claim.backend != "ifupdown" and path not in files:
                changes[path] = {"path": path, "content": None, "mode": None}
    _check_netplan(context, claims, texts, files)
    names = {claim.name for claim in claims if claim.backend == "ifupdown"}
    for path in (path for path in shared if names and not netplan.is_file(path)):
        texts[path] = ifupdown.cut(texts[path], names)
    if ifupdown_backend.FILE in files and not any(ifupdown_backend.includes(text) for text in shared.values()):
        text = texts.get(INTERFACES, "")
        texts[INTERFACES] = text + "\n" * (not text.endswith("\n")) + f"\nsource {ifupdown_backend.FILE}\n"
    for path, text in texts.items():
        if text != shared.get(path):
            changes[path] = {"path": path, "content": text, "mode": None, "expect": shared.get(path, "")}
    return list(changes.values())


def _refuse(context: Context, claim: Claim, obstacle: str) -> None:
    reason = f"{claim.owner} cannot be taken over from {', '.join(claim.files)}: {obstacle}"
    context.refuse("ipoib_interfaces", claim.owner, reason, "Change that on the host, or leave the interface out")


def _check_netplan(context: Context, claims: list[Claim], texts: dict[str, str], files: Collection[str]) -> None:
    shared = context.probe["shared"]
    for path, document in netplan.documents(shared).items():
        if isinstance(document, Unreadable) and any(map(netplan.is_file, files)):
            context.refuse(
                "ipoib_backend", "netplan", f"{path} is not YAML that netplan reads: {document}", "Correct it"
            )
        cut = [each for each in claims if each.backend == "netplan" and path in each.files and not each.pattern]
        gone = {(each.kind, each.name) for each in cut}
        before = [each for each in netplan.entries({path: shared[path]}) if each[:2] not in gone]
        if cut and (before != netplan.entries({path: texts[path]}) or not below(netplan.load(texts[path]))):
            _refuse(context, cut[0], "its entry shares a YAML anchor with others")
