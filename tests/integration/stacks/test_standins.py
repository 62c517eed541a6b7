# SPDX-License-Identifier: GPL-3.0-or-later
"""The stand-in media, used by hand as the vendors' manuals say. Tests of the roles mean little unless these hold."""

import os

import pytest

from tests.standins import media
from tests.standins.platforms import platform
from tests.support.containers import Cluster, image
from tests.support.stacks import add_running_kernel

pytestmark = pytest.mark.long


def origin(node, kernel, module="ib_core"):
    return node.run(["modinfo", "-k", kernel, "-F", "depends", module]).stdout.strip()


@pytest.mark.parametrize("version", ["4.9-7.1.0.0", "5.8-5.1.1.2"])
def test_mlnxofedinstall_on_rpm(version):
    system, found = platform("el8"), media.mlnx_ofed("el8", version)
    with Cluster({"n": "el8"}) as cluster:
        node = cluster["n"]
        node.put(found.iso, "/root/media.iso")
        node.run("mkdir /m && bsdtar -C /m -xf /root/media.iso && dnf -qy install qemu-kvm dapl-utils")
        install = f"/m/mlnxofedinstall -q --basic --without-fw-update -k {system.kernel}"
        node.run(f"dnf -qy install kernel-devel-{system.kernel}")
        assert node.run(f"{install} --bogus", check=False).returncode == 22
        assert node.run(f"{install} --distro rhel7.9", check=False).returncode == 172
        assert "yum install lsof pciutils" in node.run(install, check=False).stdout
        node.run("dnf -qy install lsof pciutils")
        assert node.run(install, check=False).returncode == 174
        node.run(f"{install} --force")
        assert node.run("ofed_info -s").stdout == f"MLNX_OFED_LINUX-{version}:\n"
        assert origin(node, system.kernel) == "mlx_compat"
        assert "mlnx_fw_updater.pl flash" not in media.calls(node)

        node.run(f"dnf -qy install kernel-{system.next_kernel} kernel-devel-{system.next_kernel} gcc make rpm-build")
        install = install.replace(system.kernel, system.next_kernel)
        assert node.run(install, check=False).returncode == 1
        node.run(f"{install} --add-kernel-support")
        assert origin(node, system.next_kernel) == "mlx_compat"
        node.run("ofed_uninstall.sh --force")
        assert origin(node, system.next_kernel) == ""


def test_mlnxofedinstall_with_real_dkms():
    system, found = platform("debian12"), media.mlnx_ofed("debian12", "24.10-1.1.4.0")
    with Cluster({"n": image("debian12", install="dkms")}) as cluster:
        node = cluster["n"]
        node.put(found.tgz, "/root/media.tgz")
        node.run(f"tar -C /root -xf /root/media.tgz && apt-get install -y linux-headers-{system.kernel} opensm")
        install = f"/root/MLNX*/mlnxofedinstall -q --force-dkms --distro {system.label}"
        add_running_kernel(node)
        assert node.run(f"{install} --distro debian12.0", check=False).returncode == 172
        assert node.run(f"{install} -k {system.kernel}", check=False).returncode == 1
        media.hook(node, "mlnxofedinstall.start", "exit 28")
        assert node.run(install, check=False).returncode == 28
        media.hook(node, "mlnxofedinstall.start", None)
        node.run(install)
        assert origin(node, system.kernel) == origin(node, os.uname().release) == "mlx_compat"
        assert "mlnx_fw_updater.pl flash" in media.calls(node)
        node.run("ofed_uninstall.sh --force")
        assert origin(node, system.kernel) == ""


@pytest.mark.parametrize(("name", "version"), [("el9", "2.9.1"), ("el9", "3.2.1"), ("debian12", "2.9.1")])
def test_doca_installs_from_its_signed_offline_repository(name, version):
    system, found = platform(name), media.doca(name, version)
    with Cluster({"n": image(name, install="dkms" * (system.kind == "deb"))}) as cluster:
        node = cluster["n"]
        node.put(found.package, f"/root/{found.package.name}")
        if system.kind == "deb":
            node.run(f"dpkg -i /root/doca* && apt-get update && apt-get install -y linux-headers-{system.kernel}")
            node.run("apt-get install -y doca-ofed")
        else:
            node.run(f"rpm -i /root/doca* && dnf -y install kernel-devel-{system.kernel} && dnf -y install doca-ofed")
            node.run(f"! command -v dkms || dkms autoinstall -k {system.kernel}")
        assert origin(node, system.kernel) == "mlx_compat"
        assert node.run("ofed_info -s").stdout.startswith("OFED-internal-2")
        if (name, version) == ("el9", "2.9.1"):
            kernel = system.next_kernel
            node.run(f"dnf -qy install doca-extra kernel-{kernel} kernel-devel-{kernel} gcc make rpm-build")
            node.run(f"/opt/mellanox/doca/tools/doca-kernel-support -k {kernel} && rpm -U /tmp/DOCA.*/*.rpm")
            node.run("dnf -qy install --disablerepo=doca 'doca-kernel-5*'")
            assert origin(node, kernel) == "mlx_compat"


def test_ofed_and_mpss():
    system = platform("el7")
    with Cluster({"n": "el7"}) as cluster:
        node = cluster["n"]
        node.put(media.ofed("el7").directory, "/ofed")
        node.put(media.mpss("el7").directory, "/mpss")
        node.run(f"yum -qy install kernel-devel-{system.kernel} gcc make rpm-build cmake libnl3-devel dapl-utils")
        assert "dapl = 2.0.34-1 is needed by" in node.run("rpm -e dapl", check=False).stderr
        node.run(f"/ofed/install.pl --basic -k {system.kernel}")
        assert origin(node, system.kernel) == "compat"
        node.run("rpm -e compat-rdma compat-rdma-devel && cd /mpss && rpm -U *.rpm modules/* ofed/*.rpm ofed/modules/*")
        assert origin(node, system.kernel, "ibscif") == "ib_core"
        assert node.run("systemctl start mpxyd", check=False).returncode != 0
        node.run("for name in mpss ofed-mic mpxyd; do systemctl start $name || exit; done")
        node.run(f"yum -qy install kernel-{system.next_kernel} kernel-devel-{system.next_kernel}")
        node.run(f"rpmbuild --rebuild --define 'KERNEL_VER {system.next_kernel}' /mpss/src/mpss-modules-*.src.rpm")
        node.run("rpm -i /root/rpmbuild/RPMS/x86_64/*.rpm")
        assert node.run(f"modinfo -k {system.next_kernel} -F vermagic mic").stdout.startswith(system.next_kernel)
