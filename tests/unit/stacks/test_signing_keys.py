# SPDX-License-Identifier: GPL-3.0-or-later
"""Secure Boot: certificates and signatures from openssl, and /proc/keys as the kernel words it."""

import struct
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._kmod import elf, keys, x509
from ansible_collections.ibstack.infiniband.plugins.module_utils._ofed import secure_boot
from ansible_collections.ibstack.infiniband.plugins.module_utils._pkg.deb import Deb
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.errors import Failure
from hypothesis import given
from hypothesis import strategies as st

from tests.standins import packages
from tests.support import kmod, stack_trees
from tests.support.sysfs import Tree

DKMS = "DKMS module signing key"


def openssl(*words, data=None):
    return subprocess.run(["openssl", *map(str, words)], input=data, capture_output=True, check=True).stdout


class Key:
    def __init__(self, directory, name, issuer=None):
        self.name, self.key, self.pem = name, directory / "key", directory / "pem"
        new = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", self.key]
        signer = ["-CA", issuer.pem, "-CAkey", issuer.key] if issuer else []
        openssl("req", "-new", "-x509", *new, *signer, "-subj", f"/CN={name}", "-out", self.pem)
        self.der = openssl("x509", "-in", self.pem, "-outform", "DER")
        shown = openssl("x509", "-in", self.pem, "-noout", "-ext", "subjectKeyIdentifier").split()[-1]
        self.id = shown.decode().replace(":", "").lower()

    def sign(self, *more):
        """With the flags of the kernel's sign-file."""
        data = kmod.ko("ib_core")
        flags = ["-binary", "-noattr", "-nocerts", "-nosmimecap", "-outform", "DER", *more]
        message = openssl("cms", "-sign", "-signer", self.pem, "-inkey", self.key, *flags, data=data)
        return data + message + struct.pack(">BBBBB3xI", 0, 0, 2, 0, 0, len(message)) + elf.SIGNATURE_MARK


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    def key(name, issuer=None):
        return Key(tmp_path_factory.mktemp("key"), name, issuer)

    return SimpleNamespace(old=key(DKMS), new=key(DKMS), site=key("Site modules", key("Site CA")))


@pytest.fixture
def tree(tmp_path):
    found = Tree(tmp_path / "host")
    stack_trees.secure_boot(found)
    return found


def enrol(tree, key):
    line = f"0a1b2c3d I------     1 perm 1f010000     0     0 asymmetri {key.name}: {key.id}: X509.rsa {key.id[-8:]} []"
    tree.write("/proc/keys", line)


def job(tree, certificate=None):
    options = {"signing_certificate": certificate}
    system, work = {"distribution": "debian"}, str(tree.root / "work")
    return SimpleNamespace(
        host=tree.host(), options=options, system=system, kernel="6.1", work=work, manager=Deb("apt", None)
    )


@pytest.mark.parametrize("flags", [[], ["-keyid"]])
def test_an_enrolled_key_of_the_same_name_does_not_count(tree, made, flags):
    tree.write(keys.DKMS_CERTIFICATE, made.new.der)
    module = elf.parse(made.new.sign(*flags))
    enrol(tree, made.old)
    assert f"not enrolled (mokutil --import {keys.DKMS_CERTIFICATE}," in keys.objection(tree.host(), module)
    enrol(tree, made.new)
    assert keys.objection(tree.host(), module) is None


def test_a_key_from_a_sites_own_authority(tree, made):
    tree.write("/root/site.pem", made.site.pem.read_bytes())
    enrol(tree, made.old)
    with pytest.raises(Failure, match="a key that is not enrolled") as refused:
        secure_boot.check_build(job(tree, "/root/site.pem"), "rebuild")
    assert tree.path(str(refused.value).split("--import ")[1].partition(",")[0]).read_bytes() == made.site.der
    enrol(tree, made.site)
    secure_boot.check_build(job(tree, "/root/site.pem"), "rebuild")
    assert keys.objection(tree.host(), elf.parse(made.site.sign())) is None


def test_the_key_of_dkms_is_checked_before_the_change(tree, made, monkeypatch):
    monkeypatch.setattr(secure_boot, "which", lambda program: None)
    enrol(tree, made.old)
    with pytest.raises(Failure, match=r"DKMS has no key yet.*a key that is not enrolled.*-out /var/lib/dkms/mok\.pub"):
        secure_boot.check_build(job(tree), "dkms")
    tree.write(keys.DKMS_CERTIFICATE, made.new.der)
    with pytest.raises(Failure, match="mokutil --import /var/lib/dkms/mok"):
        secure_boot.check_build(job(tree), "dkms")
    tree.write("/etc/dkms/framework.conf.d/site.conf", '# mok_certificate=/no\nmok_certificate="/root/old.der"')
    tree.write("/root/old.der", made.old.der)
    secure_boot.check_build(job(tree), "dkms")


def test_prebuilt_modules_are_judged_in_their_package(tree, made, tmp_path):
    def check(data):
        package = packages.Package("mlnx-ofed-kernel-modules", "5.8-1", {"/lib/modules/6.1/updates/ib_core.ko": data})
        secure_boot.check_prebuilt(job(tree), [str(Path(packages.deb(package, tmp_path)))], ["/media/vendor.der"])

    tree.write("/media/vendor.der", made.new.der)
    enrol(tree, made.site)
    with pytest.raises(Failure, match="is not signed"):
        check(kmod.ko("ib_core"))
    with pytest.raises(Failure, match=f"not enrolled .mokutil --import {keys.KEPT}/vendor-"):
        check(made.new.sign())
    enrol(tree, made.old)
    check(made.old.sign())


@given(st.binary(max_size=40))
def test_junk_never_raises(data):
    x509.of_certificate(data)
    x509.of_signature(data)
