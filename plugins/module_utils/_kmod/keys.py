# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether the running kernel holds the key that has signed a module.

/proc/keys describes a key as "<subject>: <subject key id, or else serial>", and a signature names the issuer and
the serial. Only the certificate connects the two.
"""

import re
from typing import Dict, List, Optional

from .._system.host import Host
from . import x509
from .elf import Module

# Copies of the certificates that the role ofed was given or has found on media.
KEPT = "/var/lib/ibstack/ofed/certificates"
DKMS_CERTIFICATE = "/var/lib/dkms/mok.pub"
UBUNTU_CERTIFICATE = "/var/lib/shim-signed/mok/MOK.der"


def dkms_settings(host: Host) -> Dict[str, str]:
    files = ["/etc/dkms/framework.conf", *host.glob("/etc/dkms/framework.conf.d/*.conf")]
    text = "\n".join(host.read(path) or "" for path in files)
    return dict(re.findall(r"""^[ \t]*(?:export +)?(\w+)=["']?([^"'\s]*)""", text, re.M))


def _held(host: Host) -> List[str]:
    return re.findall(r"\basymmetri\w*\s+(.*)", host.read("/proc/keys") or "")


def enrolled(host: Host, identity: x509.Identity) -> Optional[bool]:
    """None if the kernel's keys cannot be listed, as by a user."""
    held, mark = _held(host), f": {(identity.key_id or identity.serial).hex()}:"
    return any(mark in key + ":" for key in held) if held else None


def not_enrolled(certificate: Optional[str]) -> str:
    return (
        f"a key that is not enrolled (mokutil --import {certificate or 'its certificate'}, then confirm it at the "
        "console at the next boot)"
    )


def objection(host: Host, module: Module) -> Optional[str]:
    """Why a kernel that demands signatures would reject the module, as the rest of a sentence about it."""
    if not module.signed:
        return "is not signed, and this host loads only signed modules (Secure Boot)"
    signature, certificate = module.signature, None
    key = signature if signature and signature.key_id else None
    own = [dkms_settings(host).get("mok_certificate"), DKMS_CERTIFICATE, UBUNTU_CERTIFICATE]
    for path in filter(None, [*own, *host.glob(KEPT + "/*")]) if signature else ():
        found = x509.of_certificate(host.read_bytes(path) or b"")
        if found and signature and (found.key_id == signature.key_id if key else found[:2] == signature[:2]):
            key, certificate = found, path
            break
    if key:
        rejected = enrolled(host, key) is False
    else:
        # With no certificate only the name is left, which is the key's own if it is self-signed.
        held = _held(host)
        rejected = bool(held and module.signer) and not any(str(module.signer) in each for each in held)
    return f"is signed by {module.signer or ''!r}, {not_enrolled(certificate)}" if rejected else None
