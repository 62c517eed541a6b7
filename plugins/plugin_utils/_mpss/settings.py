# SPDX-License-Identifier: GPL-3.0-or-later
"""The mpss_* variables of one host."""

from __future__ import annotations

import re
import shlex
from typing import Any, TypedDict

from ...module_utils._stack import catalog as stack_catalog
from .._core import published, values
from .._core.inputs import Inputs
from .._core.media import is_url, location
from .._core.values import Invalid

GROUP = "ib_xeon_phi"


class Own(TypedDict, total=False):
    """Empty for a host that is not in the group. `ofed` is None for auto."""

    source: str | None
    checksum: str
    remote_src: bool
    gpg_keys: list[str]
    ofed: bool | None
    exclude: list[str]
    micctrl: list[list[str]]
    ssh_key: bool
    timeout: int


class Settings(published.Settings):
    mpss: Own
    ofed: published.Stack


def settings(inputs: Inputs) -> Own:
    if GROUP not in inputs.groups:
        return {}
    own: Own = {
        "source": inputs.get("mpss_source", location),
        "checksum": inputs.get("mpss_checksum", values.checksum),
        "remote_src": inputs.get("mpss_remote_src", values.boolean),
        "gpg_keys": inputs.get("mpss_gpg_keys", lambda value: [values.text(key) for key in values.sequence(value)]),
        "ofed": inputs.get("mpss_ofed", _auto),
        "exclude": inputs.get("mpss_exclude", values.list_of(_pattern)),
        "micctrl": inputs.get("mpss_micctrl", lambda value: [_command(each) for each in values.sequence(value)]),
        "ssh_key": inputs.get("mpss_ssh_key", values.boolean),
        "timeout": inputs.get("mpss_boot_timeout", values.integer(1, 3600)),
    }
    if own["source"] and values.is_blank(inputs.raw("mpss_checksum")):
        inputs.refuse("mpss_checksum", None, "mpss_source needs one", "Write sha256: and what sha256sum prints")
    if own["source"] and own["remote_src"] and not own["source"].startswith("/") and not is_url(own["source"]):
        inputs.refuse("mpss_source", own["source"], "mpss_remote_src needs a path on the host", "Start it with /")
    return own


def _auto(value: Any) -> bool | None:
    try:
        return None if str(value).strip().lower() == "auto" else values.boolean(value)
    except Invalid:
        raise Invalid("it is not a known choice", "Write auto, true or false") from None


def _pattern(value: Any) -> str:
    pattern = values.text(value)
    if not re.fullmatch(r"[\w.+*?-]+", pattern):
        raise Invalid("it is not a package name", "Give names, with * where you need it")
    if stack_catalog.matching(["mpss-daemon"], pattern):
        raise Invalid("it would leave out mpss-daemon", "Name only what the cards can do without")
    return pattern


def _command(value: Any) -> list[str]:
    try:
        words = [values.text(word) for word in value] if isinstance(value, list) else shlex.split(values.text(value))
    except ValueError as error:
        raise Invalid(f"a command cannot be read ({error})", "Give each as one line of micctrl's arguments") from None
    words = words[1:] if words[:1] == ["micctrl"] else words
    if not words or not words[0].startswith("-"):
        raise Invalid("a command starts with no option", "Write it like --addbridge=br0 --type=internal")
    return words
