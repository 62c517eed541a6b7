# SPDX-License-Identifier: GPL-3.0-or-later
"""Where a vendor's media come from, and how they get to a host."""

from __future__ import annotations

import os
from typing import Any, TypedDict
from urllib.parse import unquote, urlsplit

from . import values
from .values import Invalid


class Staged(TypedDict):
    """A file for `roles/ib_common/tasks/stage.yml` to put at `dest`. With `remote_src` it is on the host already."""

    source: str
    checksum: str | None
    remote_src: bool
    dest: str


def is_url(location: str) -> bool:
    return "://" in location


def file_name(location: str) -> str:
    return (unquote(urlsplit(location).path) if is_url(location) else location).rpartition("/")[2]


def location(value: Any) -> str:
    line = values.text(value)
    try:
        fetchable = not is_url(line) or urlsplit(line).scheme in ("http", "https", "ftp", "file")
    except ValueError:
        fetchable = False
    if not fetchable:
        raise Invalid("it is not a URL that can be fetched", "Use http, https, ftp or file, or give a path")
    return line


def on_controller(source: str) -> str:
    """Ansible would look for a relative path beside the collection's playbook, which is not the user's directory."""
    path = os.path.expanduser(source)
    return os.path.abspath(path) if not is_url(source) and os.path.exists(path) else source
