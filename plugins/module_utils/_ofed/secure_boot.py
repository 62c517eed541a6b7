# SPDX-License-Identifier: GPL-3.0-or-later
"""Refuse modules that the kernel would reject for their signature, while the old stack is still there."""

import os
import shutil
from typing import Optional, Sequence

from .._kmod import boot, elf, keys, x509
from .._pkg import archive
from .._stack import catalog
from .._system.commands import which
from .._system.errors import Failure
from .._system.files import write_atomic
from .._system.host import Host
from .job import Job

DKMS_KEY = "/var/lib/dkms/mok.key"
# The command with which DKMS makes a key when it has none.
NEW_KEY = (
    "mkdir -p $(dirname {0}) && "
    'openssl req -new -x509 -nodes -days 36500 -subj "/CN=DKMS module signing key" -newkey rsa:2048 '
    "-keyout {0} -outform DER -out {1}"
)


def keep(host: Host, path: str) -> Optional[str]:
    """Copy a certificate to where the proof finds it, in the form that mokutil takes. None if it is none."""
    data = host.read_bytes(path) or b""
    found = x509.of_certificate(data)
    if not found:
        return None
    name = f"{os.path.splitext(os.path.basename(path))[0]}-{(found.key_id or found.serial).hex()[-8:]}.der"
    write_atomic(host.path(keys.KEPT + "/" + name), x509.der(data))
    return keys.KEPT + "/" + name


def require_key(job: Job) -> None:
    if not job.can_build:
        raise Failure(
            f"Cannot sign modules: {job.options['signing_key']} is not on this host, which is to build them. Put it "
            "on one host of each distribution and kernel."
        )


def _require_enrolled(host: Host, certificate: str) -> None:
    found = x509.of_certificate(host.read_bytes(certificate) or b"")
    if found and keys.enrolled(host, found) is False:
        raise Failure(f"The modules would be signed by {keys.not_enrolled(certificate)}.")


def check_build(job: Job, method: str) -> None:
    """`method` is dkms or rebuild."""
    given = job.options["signing_certificate"]
    if given and not job.host.exists(given):
        raise Failure(f"Cannot sign modules: {given} is not on this host.")
    certificate = keep(job.host, given) if given else None
    if not boot.signatures_enforced(job.host):
        return
    if method == "dkms":
        _check_dkms(job.host, job.system["distribution"] or "")
    elif not given:
        raise Failure(
            f"Cannot sign modules: they must be built for kernel {job.kernel}, and this host loads only signed ones. "
            "Give an enrolled key in ofed_signing_key and ofed_signing_certificate."
        )
    elif certificate:
        _require_enrolled(job.host, certificate)


def _check_dkms(host: Host, distribution: str) -> None:
    """A site's own signing program, a path with a variable and a DKMS that makes no key are left to the proof."""
    settings = keys.dkms_settings(host)
    key, certificate = settings.get("mok_signing_key"), settings.get("mok_certificate") or keys.DKMS_CERTIFICATE
    ubuntus = distribution == "ubuntu" and not key
    certificate = keys.UBUNTU_CERTIFICATE if ubuntus else certificate
    if settings.get("sign_file") or settings.get("sign_tool") or "$" in certificate:
        return
    program = which("dkms")
    if host.exists(certificate):
        _require_enrolled(host, certificate)
    elif not program or "mok_certificate" in (host.read(program) or ""):
        make = "update-secureboot-policy --new-key" if ubuntus else NEW_KEY.format(key or DKMS_KEY, certificate)
        raise Failure(
            f"DKMS has no key yet, so the modules would be signed by {keys.not_enrolled(certificate)}. Make it first: "
            f"{make}"
        )


def check_prebuilt(job: Job, files: Sequence[str], certificates: Sequence[str] = ()) -> None:
    """Judge the ib_core in these packages. The media's `certificates` need not be those of its key."""
    if not boot.signatures_enforced(job.host):
        return
    for path in filter(None, [*certificates, job.options["signing_certificate"]]):
        keep(job.host, path)
    verdicts = []
    directory = os.path.join(job.work, "signed")
    for package in files:
        if catalog.KERNEL_PACKAGE.match(job.manager.name_of(package)):
            archive.unpack(package, directory)
            for path in archive.find(directory, "ib_core.ko", "ib_core.ko.xz", "ib_core.ko.zst", "ib_core.ko.gz"):
                module = elf.read(path)
                verdicts.append((package, keys.objection(job.host, module) if module else None))
            shutil.rmtree(directory, ignore_errors=True)
    if verdicts and all(objection for _package, objection in verdicts):
        raise Failure(f"ib_core in {os.path.basename(verdicts[0][0])} {verdicts[0][1]}.")
