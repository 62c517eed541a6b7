# SPDX-License-Identifier: GPL-3.0-or-later
"""The ofed_* variables of one host."""

from __future__ import annotations

import hashlib
import json
import re
from typing import Any

from ...module_utils._ofed import releases
from ...module_utils._stack import catalog
from .._core import values
from .._core.inputs import Inputs
from .._core.media import file_name, is_url, location
from .._core.values import Invalid
from .types import Own

STACKS = ("auto", "inbox", "mlnx_ofed", "doca", "ofed")
# The first is the default.
PROFILES = {
    "mlnx_ofed": ("basic", "hpc", "all"),
    "doca": ("ofed", "roce", "networking", "all", "host-basic", "ufm"),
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
    value = values.structure(value)
    words = value.split() if isinstance(value, str) else [values.text(item) for item in values.sequence(value)]
    for word in words:
        for pattern, instead in RESERVED.items():
            if re.fullmatch(pattern, word):
                raise Invalid(f"{word} is the role's to decide", f"Use {instead}")
    return words


def _locations(value: Any) -> list[str]:
    return [location(item) for item in values.sequence(value)]


def read(inputs: Inputs) -> Own:
    stack = inputs.get("ofed_stack", values.choice(*STACKS))
    found: Own = {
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
        "build_cache": inputs.get("ofed_build_cache", values.place),
        "free_space": inputs.get("ofed_free_space", values.integer(0)),
        "remote_src": inputs.get("ofed_remote_src", values.boolean),
        "verify_signatures": inputs.get("ofed_verify_signatures", values.boolean),
        "check_distribution": inputs.get("ofed_check_distribution", values.boolean),
        "update_firmware": inputs.get("ofed_update_firmware", values.boolean),
        "allow_switch": inputs.get("ofed_allow_switch", values.boolean),
        "retry": inputs.get("ofed_retry", values.boolean),
        "timeout": inputs.get("ofed_timeout", values.integer(10)),
        "guard_timeout": inputs.get("ofed_guard_timeout", values.integer(10)),
        "reboot_timeout": inputs.get("ofed_reboot_timeout", values.integer(10)),
        "media": {},
        "selection": "",
        "identity": "",
    }
    if not inputs.refusals:
        _check_media(inputs, found)
        _check_build(inputs, found)
    return _complete(found)


def _check_media(inputs: Inputs, found: Own) -> None:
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
                "ofed_source", _shown(source or ""), f"it is {releases.title(other)} media", f"Set ofed_stack: {other}"
            )
        elif named and found["version"] and not releases.same_release(found["version"], named):
            inputs.refuse("ofed_version", found["version"], f"ofed_source is {named}", "Make the two agree")


def _check_build(inputs: Inputs, found: Own) -> None:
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


def _complete(found: Own) -> Own:
    stack = found["stack"]
    if stack in PROFILES:
        found["profile"] = found["profile"] or PROFILES[stack][0]
        found["media"] = releases.from_file_name(stack, file_name(found["source"] or ""))
        found["version"] = found["media"]["version"] or found["version"]
        if stack == "doca" and found["version"]:
            found["version"] = found["version"].partition("-")[0]
    else:
        found.update({"source": None, "checksum": None, "repository": None, "version": None, "gpg_keys": []})
    found["selection"] = _digest(
        *(found[key] for key in ("profile", "storage", "kernel_modules", "installer_arguments"))
    )
    origin = found["checksum"] if found["source"] else None
    found["identity"] = _digest(stack, found["version"], origin, found["selection"])
    return found
