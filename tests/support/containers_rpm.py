# SPDX-License-Identifier: GPL-3.0-or-later
"""EL-like and SUSE-like images: Debian's userland and systemd, with the real rpm and dnf or zypper in place of apt."""

import shutil

from tests.standins import distribution, packages
from tests.standins.media import cached_package
from tests.support import cache
from tests.support.containers_debian import bootstrap, layer, with_packages

TOOLS = "rpm dnf zypper createrepo-c libarchive-tools xorriso cpio make"

# The real dkms is unpacked without a compiler; its stand-in RPM puts it on the PATH.
_COMMON = """
dpkg-deb -x /srv/pool/dkms_*.deb /tmp/dkms
cp -r /tmp/dkms/usr/lib/dkms /usr/lib; cp -r /tmp/dkms/etc/dkms /etc; cp /tmp/dkms/usr/sbin/dkms /usr/lib/dkms
mkdir -p /var/lib/dkms; rm -r /tmp/dkms
for name in apt apt-get apt-cache apt-mark dpkg dpkg-query dpkg-deb; do rm /usr/bin/$name; done
rm -rf /var/lib/dpkg /var/lib/apt /etc/apt /etc/debian_version /etc/os-release /root/.rpmdb /srv/pool
mkdir -p /etc/rpm /etc/sysconfig /etc/depmod.d /var/lib/rpm
echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros
echo 'search updates extra built-in weak-updates' >/etc/depmod.d/dist.conf
cp -r /mnt/distribution /srv/distribution
rpm --initdb
rpm -i /srv/distribution/standin-base-*.rpm /srv/distribution/standin-release-*.rpm
ln -s ../usr/lib/os-release /etc/os-release
repo='[distribution]\\nname=distribution\\nbaseurl=file:///srv/distribution\\nenabled=1\\ngpgcheck=0\\n'
"""
_FAMILY = {
    "redhat": """
rm /usr/bin/zypper
mkdir -p /etc/yum.repos.d /etc/sysconfig/network-scripts /etc/pki/rpm-gpg
printf "$repo" >/etc/yum.repos.d/distribution.repo
printf '[main]\\ngpgcheck=1\\ninstallonly_limit=3\\nclean_requirements_on_remove=True\\nbest=True\\n' >/etc/dnf/dnf.conf
ln -sf $(readlink -f /usr/bin/dnf) /usr/bin/yum
dnf -qy install kernel-{kernel}
""",
    "suse": """
rm -f /usr/bin/dnf /usr/bin/yum
mkdir -p /etc/zypp/repos.d /etc/sysconfig/network
printf "$repo" >/etc/zypp/repos.d/distribution.repo
zypper --non-interactive --quiet install kernel-default-{kernel}
""",
}


def _release(system):
    if system.family == "suse":
        fields = {"NAME": "SLES", "ID": "sles", "ID_LIKE": "suse"}
        files = {}
    else:
        fields = {"NAME": "Red Hat Enterprise Linux", "ID": "rhel", "ID_LIKE": "fedora"}
        files = {"/etc/redhat-release": f"Red Hat Enterprise Linux release {system.version} (stand-in)\n"}
    fields.update(VERSION_ID=system.version, PRETTY_NAME=f"{fields['NAME']} {system.version} (stand-in)")
    files["/usr/lib/os-release"] = "".join(f'{key}="{value}"\n' for key, value in fields.items())
    provides = ["system-release", f"system-release(releasever) = {system.major}"]
    return packages.Package("standin-release", f"{system.version}-1", files, provides=provides)


def repository(system):
    contents = [*distribution.packages(system), _release(system)]

    def build(into):
        for package in contents:
            shutil.copy(cached_package("rpm", package), into)
        packages.index("rpm", into)

    return cache.directory(f"distribution-{system.name}", contents, build)


def rpm_image(system, install=""):
    parent = with_packages("el-tools", bootstrap("bookworm"), install=TOOLS, pool="dkms")
    if install:
        parent = with_packages("el-extra", parent, install=install)
    script = _COMMON + _FAMILY[system.family].format(kernel=system.kernel)
    if system.family == "redhat" and system.major == 7:
        script += "rm /usr/bin/dnf\n"
    return layer(system.name, parent, script, {"/mnt/distribution": repository(system)})
