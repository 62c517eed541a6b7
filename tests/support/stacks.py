# SPDX-License-Identifier: GPL-3.0-or-later
"""Inventory variables for the stand-in media, and what a host must look like once it has a stack."""

import os

from tests.standins import distribution, media
from tests.standins.platforms import platform

MARKERS = {"mlnx_ofed": "mlnx-ofed-kernel-utils|mlnx-ofa_kernel", "doca": "doca-ofed|doca-ofed-userspace"}
MARKERS["ofed"] = "compat-rdma|kernel-ib"
LISTING = (
    "if command -v dpkg-query >/dev/null; then dpkg-query -W -f '${db:Status-Abbrev}${Package} ${Version}\\n' "
    "| sed -n 's/^ii //p'; else rpm -qa --qf '%{NAME} %{VERSION}-%{RELEASE}\\n'; fi"
)


def variables(system, stack, version=None, form="tgz", **more):
    """`form` is tgz, iso or package, or repository, which must be served or copied to /srv/vendor on the host."""
    found = {"ofed_stack": stack, "ib_kernel": platform(system).kernel, "ofed_free_space": 100}
    if stack in MARKERS:
        built = getattr(media, stack)(system, *filter(None, [version]))
        if form == "repository":
            found.update(ofed_repository="/srv/vendor", ofed_version=built.version, ofed_gpg_keys=[str(built.key)])
        else:
            path = getattr(built, form)
            found.update(ofed_source=str(path), ofed_checksum=media.checksum(path))
    return {**found, **more}


def add_running_kernel(node):
    """Without its modules and headers a Debian container is like a chroot, where MLNX_OFED's DKMS does not work."""
    kernel = os.uname().release
    image, headers = distribution.kernel_debs(kernel)
    # It must not become the kernel that boots next.
    del image.files[f"/boot/vmlinuz-{kernel}"]
    for package in (image, headers):
        package.name, package.version = package.name.lower().replace("_", "-"), "1-1"
        node.put(media.cached_package("deb", package), "/root/kernel.deb")
        node.run("dpkg -i /root/kernel.deb")


def packages(run):
    """Sorted "name version" lines. `run` gives the output of shell text on the host."""
    return sorted(run(LISTING).splitlines())


def assert_stack(run, stack, kernel, version=None):
    """The host holds this stack and no other, by the package database and by modprobe."""
    listed = dict(line.split() for line in packages(run))
    present = {name for name, markers in MARKERS.items() if set(markers.split("|")) & set(listed)}
    assert present == {"inbox": set(), "doca": {"doca", "mlnx_ofed"}}.get(stack, {stack})
    verbs = listed.get("libibverbs1") or listed["libibverbs"]
    assert ("mlnx" in verbs or verbs.startswith("2510.")) == (stack in ("mlnx_ofed", "doca"))
    core = run(f"modinfo -k {kernel} -n ib_core")
    assert (f"{kernel}/kernel/" in core) == (stack == "inbox"), core
    assert ("ofed-scripts" in listed) == (stack != "inbox")
    assert run("ls /etc/init.d/openibd 2>/dev/null || :").strip() == ("" if stack == "inbox" else "/etc/init.d/openibd")
    assert "enabled" not in run("systemctl is-enabled opensm opensmd 2>/dev/null || :").split()
    assert stack == "inbox" or run("ls /etc/systemd/system/*.wants/openibd.service")
    run("if command -v apt-get; then apt-get check; else rpm -Va --nofiles; fi")
    if version and stack == "doca":
        assert listed.get("doca-ofed", listed.get("doca-ofed-userspace")).startswith(version)
    elif version:
        assert ".".join(version.split(".")[:4]) in run("ofed_info -s")
