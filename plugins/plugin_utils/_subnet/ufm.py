# SPDX-License-Identifier: GPL-3.0-or-later
"""The way to UFM, from the variables of one host. They are read when needed, so that no secret is stored."""

from __future__ import annotations

import os
from collections.abc import Callable

from ...module_utils._system.errors import Failure
from ...module_utils._ufm_api.client import Client
from .._core import values
from .._core.inputs import Inputs

VARIABLES = (
    "ufm_url",
    "ufm_username",
    "ufm_password",
    "ufm_token",
    "ufm_validate_certs",
    "ufm_ca_path",
    "ufm_api_timeout",
)


def _secret(value: object) -> str:
    """A password may end in a space, but not in the line break of its file."""
    if isinstance(value, (bool, float, list, dict)):
        raise values.Invalid("YAML did not read it as text", "Put it in quotes")
    return str(getattr(value, "text", value)).rstrip("\r\n")


def _readable(value: object) -> str:
    path = values.place(value)
    if not os.path.isfile(path):
        raise values.Invalid("the controller has no such file", "Give a PEM file")
    return path


def connect(host: str, variable: Callable[[str, str], object]) -> Client:
    inputs = Inputs(host, {name: variable(host, name) for name in VARIABLES})
    url, username = inputs.get("ufm_url", values.text, secret=True), inputs.get("ufm_username", values.text)
    password, token = (inputs.get(name, _secret, secret=True) for name in ("ufm_password", "ufm_token"))
    trust, authority = inputs.get("ufm_validate_certs", values.boolean), inputs.get("ufm_ca_path", _readable)
    timeout = inputs.get("ufm_api_timeout", values.number(1))
    if not inputs.refusals and (bool(token) == bool(password) or not (token or username)):
        inputs.refuse(
            "ufm_url", url, "UFM needs one way to log in", "Set ufm_username with ufm_password, or else ufm_token"
        )
    if inputs.refusals:
        raise Failure(" ".join(inputs.refusals))
    return Client(
        {
            "url": url,
            "username": username,
            "password": password,
            "token": token,
            "validate_certs": trust,
            "ca_path": authority,
            "timeout": timeout,
        }
    )
