# SPDX-License-Identifier: GPL-3.0-or-later
"""The ofed_* variables of one host."""

from __future__ import annotations

import hashlib
import json
import os
import re
from typing import Any
from urllib.parse import unquote, urlsplit

from ...module_utils._ofed import releases
from ...module_utils._stack import catalog
from .._core import values
from .._core.context import Record
from .._core.inputs import Inputs
from .._core.values import Invalid

STACKS = ("auto", "inbox", "mlnx_ofed", "doca", "ofed")
# The first is the default.
PROFILES = {
    "mlnx_ofed": ("basic", "hpc", "all"),
    "doca": ("ofed", "roce", "networking", "all", "host-basic"),
    "ofed": ("basic", "hpc", "all"),
}
# What an installer argument would do behind the role's back, and the variable that is there for it.
RESERVED = {
    r"--force": "ofed_remove_bystanders",
    r"--(force-fw-update|fw-update-only)": "ofed_update_firmware",
    r"--(auto-)?add-kernel-support.*|--(force-|without-)?dkms": "ofed_kernel_modules",
    r"-k|-s|--kernel(-sources)?": "ib_kernel",
    r"--enable-opensm": "the group ib_subnet_managers",
    r"--skip-distro-check": "ofed_check_distribution",
}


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
    """Ansible would look for a relative path beside the collection's playbook, which is not the user's folder."""
    path = os.path.expanduser(source)
    return os.path.abspath(path) if not is_url(source) and os.path.exists(path) else source


def _version(value: Any) -> str:
    line = values.text(value)
    if not re.fullmatch(r"\d+\.\d[\w.-]*", line):
        raise Invalid("it is not a fixed version", 'Give one such as "24.10-1.1.4.0" or "2.9.1"')
    return line


def _patterns(value: Any) -> list[str]:
    word = str(value).strip().lower()
    if word in ("true", "yes", "on", "false", "no", "off"):
        return ["*"] if values.boolean(word) else []
    return values.list_of(_pattern)(value)


def _pattern(value: Any) -> str:
    word = values.text(value)
    if not re.fullmatch(r"[\w*][\w.+*?-]*", word):
        raise Invalid("it is not a package name", "Give names, which may hold *")
    return word


def _arguments(value: Any) -> list[str]:
    words = value.split() if isinstance(value, str) else [values.text(item) for item in values.sequence(value)]
    for word in words:
        for pattern, instead in RESERVED.items():
            if re.fullmatch(pattern, word):
                raise Invalid(f"{word} is the role's to decide", f"Use {instead}")
    return words


def _locations(value: Any) -> list[str]:
    return [location(item) for item in values.sequence(value)]


def read(inputs: Inputs) -> Record:
    stack = inputs.get("ofed_stack", values.choice(*STACKS))
    found = {
        "stack": stack,
        "source": inputs.get("ofed_source", location),
        "checksum": inputs.get("ofed_checksum", values.checksum),
        "repository": inputs.get("ofed_repository", location),
        "version": inputs.get("ofed_version", _version),
        "profile": inputs.get("ofed_profile", values.choice(*PROFILES[stack])) if stack in PROFILES else None,
        "gpg_keys": inputs.get("ofed_gpg_keys", _locations),
        "storage": sorted(inputs.get("ofed_storage", values.list_of(values.choice(*catalog.STORAGE_MODULES)))),
        "kernel_modules": inputs.get("ofed_kernel_modules", values.choice("auto", "dkms", "rebuild")),
        "installer_arguments": inputs.get("ofed_installer_arguments", _arguments),
        "signing_key": inputs.get("ofed_signing_key", values.path),
        "signing_certificate": inputs.get("ofed_signing_certificate", values.path),
        "remove_bystanders": inputs.get("ofed_remove_bystanders", _patterns),
        "keep": inputs.get("ofed_keep_packages", values.list_of(_pattern)),
        "build_cache": os.path.abspath(os.path.expanduser(inputs.get("ofed_build_cache", values.text))),
        "free_space": inputs.get("ofed_free_space", values.integer(0)),
    }
    for name in ("remote_src", "verify_signatures", "check_distribution", "update_firmware", "allow_switch", "retry"):
        found[name] = inputs.get(f"ofed_{name}", values.boolean)
    for name in ("timeout", "guard_timeout", "reboot_timeout"):
        found[name] = inputs.get(f"ofed_{name}", values.integer(10))
    if not inputs.refusals:
        _check_media(inputs, found)
        _check_build(inputs, found)
    return _complete(found)


def _check_media(inputs: Inputs, found: Record) -> None:
    stack, source, repository = found["stack"], found["source"], found["repository"]
    if stack == "auto" and (source or repository):
        inputs.refuse("ofed_stack", stack, "it installs no vendor media, yet some are given", "Name their stack")
    if stack not in PROFILES:
        return
    if source and repository:
        inputs.refuse("ofed_repository", _shown(repository), "ofed_source is set too", "Keep one of the two")
    if source and not found["checksum"]:
        inputs.refuse("ofed_checksum", None, "ofed_source needs it", "Give sha256: and the output of sha256sum")
    if source and found["remote_src"] and not is_url(source):
        inputs.check("ofed_source", source, values.path)
    if repository and stack == "ofed":
        inputs.refuse(
            "ofed_repository", _shown(repository), "OFED has no repository", "Give its tarball in ofed_source"
        )
    elif repository:
        if not is_url(repository):
            inputs.check("ofed_repository", repository, values.path)
        if not found["version"]:
            inputs.refuse("ofed_version", None, "ofed_repository needs it", "Give the version to install, in quotes")
        if found["verify_signatures"] and not found["gpg_keys"]:
            inputs.refuse("ofed_gpg_keys", [], "ofed_repository needs a key", "Give the vendor's key, or your site's")
    for other in PROFILES:
        named = releases.from_file_name(other, file_name(source or ""))["version"]
        if named and other != stack:
            inputs.refuse(
                "ofed_source", _shown(source), f"it is {releases.title(other)} media", f"Set ofed_stack: {other}"
            )
        elif named and found["version"] and not releases.same_release(found["version"], named):
            inputs.refuse("ofed_version", found["version"], f"ofed_source is {named}", "Make the two agree")


def _check_build(inputs: Inputs, found: Record) -> None:
    stack = found["stack"]
    if bool(found["signing_key"]) != bool(found["signing_certificate"]):
        missing = "ofed_signing_certificate" if found["signing_key"] else "ofed_signing_key"
        inputs.refuse(missing, None, "a key and its certificate go together", "Give both paths on the host")
    if stack == "ofed" and found["storage"] and found["profile"] != "all":
        inputs.refuse("ofed_profile", found["profile"], "OFED builds storage modules only with all", "Write all")
    if stack == "ofed" and found["update_firmware"]:
        inputs.refuse("ofed_update_firmware", True, "OFED holds no firmware", "Leave it out")
    if found["kernel_modules"] != "auto" and stack in PROFILES and (stack != "mlnx_ofed" or found["repository"]):
        reason = "only an ISO or tarball of MLNX_OFED leaves a choice"
        inputs.refuse("ofed_kernel_modules", found["kernel_modules"], reason, "Leave it out")
    if found["installer_arguments"] and (stack == "doca" or (found["repository"] and stack in PROFILES)):
        reason = "no installer runs for a repository or for DOCA"
        inputs.refuse("ofed_installer_arguments", found["installer_arguments"], reason, "Leave it out")


def _shown(url: str) -> str:
    return re.sub(r"//[^/]*@", "//", url)


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _complete(found: Record) -> Record:
    """Add `selection`, which names the choice of packages, and `identity`, which names the media too."""
    stack = found["stack"]
    if stack in PROFILES:
        found["profile"] = found["profile"] or PROFILES[stack][0]
        found["media"] = releases.from_file_name(stack, file_name(found["source"] or ""))
        found["version"] = found["media"]["version"] or found["version"]
        if stack == "doca" and found["version"]:
            found["version"] = found["version"].partition("-")[0]
    else:
        found.update(source=None, checksum=None, repository=None, version=None, gpg_keys=[], media={})
    found["selection"] = _digest(
        *(found[key] for key in ("profile", "storage", "kernel_modules", "installer_arguments"))
    )
    origin = found["checksum"] if found["source"] else None
    found["identity"] = _digest(stack, found["version"], origin, found["selection"])
    return found
