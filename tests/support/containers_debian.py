# SPDX-License-Identifier: GPL-3.0-or-later
"""Debian images, made without an image registry, and the layering that all test images use."""

import os
import subprocess
import sys
import tempfile
import uuid

from tests.standins import distribution, packages
from tests.support.cache import call, digest, directory, locked

PODMAN = ("podman", "--runtime", "runc")
LIMITS = ("--ulimit", "nofile=4096:4096", "--ulimit", "nproc=4096:4096")

BASE = "systemd systemd-sysv dbus openssh-server python3 sudo iproute2 iputils-ping kmod udev procps gpg gpg-agent gpgv"
POOL = (
    "rdma-core ibverbs-providers ibverbs-utils rdmacm-utils infiniband-diags opensm perftest mstflint srptools ibacm "
    "netplan.io network-manager ifupdown pciutils ethtool libarchive-tools xorriso apt-utils bzip2 xz-utils "
    "dkms make lsof"
)
DPKG_OPTIONS = ("force-unsafe-io", *(f"path-exclude=/usr/share/{part}/*" for part in ("man", "locale", "doc", "info")))

# Packages come from a small pool inside the image: apt answers at once, and tests need no network.
# The mirror stays at hand in /etc/apt/mirror.list.
_FROM_MIRROR = """
export DEBIAN_FRONTEND=noninteractive
printf '#!/bin/sh\\nexit 101\\n' >/usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d
[ -e /etc/apt/mirror.list ] || mv /etc/apt/sources.list /etc/apt/mirror.list
mkdir -p /tmp/lists/partial /srv/pool/partial
mirror="-o Dir::Etc::SourceList=/etc/apt/mirror.list -o Dir::Etc::SourceParts=- -o Dir::State::Lists=/tmp/lists
  -o Dir::Cache::pkgcache=/tmp/lists/pkgcache.bin -o Dir::Cache::srcpkgcache=/tmp/lists/srcpkgcache.bin
  -o Dir::Cache::Archives=/srv/pool -o APT::Keep-Downloaded-Packages=1 -o Acquire::Languages=none
  -o Acquire::Retries=5 -o APT::Sandbox::User=root -qq -y --no-install-recommends"
apt-get $mirror --error-on=any update
[ -z "{install}" ] || apt-get $mirror install {install}
[ -z "{pool}" ] || apt-get $mirror --download-only install {pool}
cd /srv/pool
for deb in *.deb; do
  plain=$(echo "$deb" | sed 's/_[0-9]*%3a/_/'); [ "$plain" = "$deb" ] || mv "$deb" "$plain"
done
for deb in *.deb; do
  dpkg-deb -f "$deb"
  printf 'Filename: ./%s\\nSize: %s\\nSHA256: %s\\n\\n' "$deb" "$(stat -c %s "$deb")" "$(sha256sum <"$deb" | cut -c-64)"
done >Packages
echo 'deb [trusted=yes] file:/srv/pool ./' >/etc/apt/sources.list
rm -rf /tmp/lists /usr/sbin/policy-rc.d
apt-get -qq update
"""


def _once(name, inputs, build):
    tag = f"localhost/ibstack-{name}:{digest(*inputs)}"
    with locked(tag.rpartition("/")[2]):
        if subprocess.run([*PODMAN, "image", "exists", tag], check=False).returncode:
            print(f"building the image {tag}", file=sys.stderr, flush=True)
            build(tag)
    return tag


def layer(name, parent, script, mounts=None):
    """The image that a shell script makes of another. `mounts` maps its paths to directories named by content."""
    mounts = mounts or {}

    def build(tag):
        scratch = f"ibstack-build-{uuid.uuid4().hex[:8]}"
        volumes = [f"--volume={source}:{target}:ro" for target, source in mounts.items()]
        try:
            call(*PODMAN, "run", f"--name={scratch}", "--network=host", *LIMITS, *volumes, parent, "sh", "-ec", script)
            call(*PODMAN, "commit", "--quiet", scratch, tag)
        finally:
            call(*PODMAN, "rm", "--force", "--ignore", "--time=0", scratch)

    return _once(name, (parent, script, sorted((target, source.name) for target, source in mounts.items())), build)


def mirror():
    """The Debian mirror that this machine uses."""
    if os.environ.get("IBSTACK_MIRROR"):
        return os.environ["IBSTACK_MIRROR"]
    known = call("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian").split()
    return known[0] if known else "http://deb.debian.org/debian"


def bootstrap(suite):
    def build(tag):
        proxies = call("apt-config", "dump", "--no-empty", "Acquire::http::Proxy").splitlines()
        with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
            call(
                "mmdebstrap",
                "--variant=apt",
                f"--include={BASE}",
                "--keyring=/usr/share/keyrings/debian-archive-keyring.gpg",
                *(f"--aptopt={option}" for option in ['Acquire::Retries "5"', *proxies]),
                *(f"--dpkgopt={option}" for option in DPKG_OPTIONS),
                suite,
                f"{scratch}/root.tar",
                f"deb {mirror()} {suite} main",
            )
            call(*PODMAN, "import", "--quiet", f"{scratch}/root.tar", tag)

    return _once(suite, (suite, BASE, DPKG_OPTIONS), build)


def with_packages(name, parent, install="", pool=""):
    """An image with these packages of the mirror installed, and those ready in its pool."""
    return layer(name, parent, _FROM_MIRROR.format(install=install, pool=pool))


def debian(suite, system):
    """With a stand-in kernel installed; its headers, the next kernel and some bystanders join the pool."""
    contents = distribution.debs(system)

    def build(into):
        packages.build("deb", contents, into)
        packages.index("deb", into)

    script = f"""
cp -r /mnt/standins /srv/standins
echo 'deb [trusted=yes] file:/srv/standins ./' >/etc/apt/sources.list.d/standins.list
apt-get -qq update
apt-get -qq install linux-image-{system.kernel}
"""
    mounts = {"/mnt/standins": directory(f"distribution-{system.name}", contents, build)}
    return layer(system.name, with_packages(f"{suite}-pool", bootstrap(suite), pool=POOL), script, mounts)
