# SPDX-License-Identifier: GPL-3.0-or-later
"""The role from end to end: --check, bystanders, a failed install, a shared build, a new kernel, uninstall.yml."""

import re

import pytest

from tests.standins import drivers, media
from tests.standins.platforms import platform
from tests.support.containers import Cluster, image
from tests.support.stacks import add_running_kernel, assert_stack, packages, variables

OLD = "5.8-5.1.1.2"


class Hosts:
    """A cluster whose hosts each have variables of their own."""

    def __init__(self, cluster, systems, cache):
        self.cluster, self.systems, self.cache = cluster, systems, cache

    def __getitem__(self, name):
        return self.cluster[name]

    def shell(self, name):
        return lambda text: self.cluster[name].run(text).stdout

    def packages(self, name):
        return packages(self.shell(name))

    def wants(self, name, *choice, **more):
        return variables(self.systems[name], *choice, **more)

    def run(self, wanted, *args, check=True, playbook=None):
        options = {"variables": {"ofed_build_cache": str(self.cache)}, "host_variables": wanted, "check": check}
        options["args"] = [*args, "--limit", ",".join(wanted)]
        done = self.cluster.playbook(playbook, **options) if playbook else self.cluster.role("ofed", **options)
        done.text = " ".join(done.output.split())
        return done

    def all(self, *choice, **more):
        return {name: self.wants(name, *choice, **more) for name in self.systems}

    def holds(self, name, stack, version=None, kernel=None):
        assert_stack(self.shell(name), stack, kernel or platform(self.systems[name]).kernel, version)

    def calls(self, name, program):
        return [call for call in media.calls(self[name]) if call.startswith(program) and "--check-deps" not in call]


@pytest.fixture
def start(tmp_path):
    started = []

    def starter(**systems):
        images = {host: image(s, install="dkms") if s.startswith("debian") else s for host, s in systems.items()}
        started.append(Cluster(images))
        started[-1].start()
        return Hosts(started[-1], systems, tmp_path / "builds")

    yield starter
    for cluster in started:
        cluster.stop()


def failure_of(done, host):
    following = r" ((fatal|failed|ok|changed): \[|TASK |PLAY )"
    found = re.search(rf"(fatal|failed): \[{host}\].*?(?={following}|$)", done.text)
    assert found, done.output
    return found.group()


def test_old_packages_go_in_one_transaction_and_a_failure_brings_them_back(start):
    hosts = start(el="el7")
    old = "dapl dapl-utils dapl-devel-static infinipath-devel.x86_64 infinipath-devel.i686 openmpi libvirt-daemon-kvm"
    hosts["el"].run(f"yum -qy install rdma-core opensm {old} && echo '# edited' >>/etc/rdma/opensm.conf")
    before = hosts.packages("el")

    refused = hosts.run(hosts.all("mlnx_ofed", OLD, ofed_remove_bystanders="openmpi"), "--check", check=False)
    assert "removed too: libvirt-daemon-kvm, qemu-kvm." in refused.text

    wanted = hosts.all("mlnx_ofed", OLD, ofed_remove_bystanders="openmpi", ofed_keep_packages=["qemu-*"])
    listed = hosts.run(wanted, "--check")
    assert "dapl dapl-devel dapl-devel-static dapl-utils infinipath-devel infinipath-libs" in listed.text
    assert "remove too: openmpi" in listed.text
    assert hosts.packages("el") == before
    assert not hosts["el"].exists("/var/lib/ibstack")

    media.hook(hosts["el"], "mlnxofedinstall.end", "mv /srv/distribution /srv/away; echo mst is stuck; exit 173")
    failed = hosts.run(wanted, check=False)
    for words in ("exited with 173: the mst driver did not start", "mst is stuck", "Restored what was there before"):
        assert words in failed.text
    tools = ("pciutils", "lsof", "perl", "kernel-devel")
    assert [line for line in hosts.packages("el") if not line.startswith(tools)] == before
    assert hosts["el"].read("/etc/rdma/opensm.conf").endswith("# edited\n")

    media.hook(hosts["el"], "mlnxofedinstall.end", None)
    done = hosts.run(wanted)
    assert "is needed by" not in done.output
    hosts.holds("el", "mlnx_ofed", OLD)
    names = {line.split()[0] for line in hosts.packages("el")}
    assert {"qemu-kvm", "libvirt-daemon-kvm"} <= names
    assert not [name for name in names if name.startswith(("dapl", "infinipath", "openmpi"))]


@pytest.mark.long
def test_modules_are_built_for_all_on_the_one_host_with_the_key(start):
    system, choice, event = "debian12", ("mlnx_ofed", OLD), "dkms-build"
    hosts = start(one=system, two=system, late=system)
    kernel = platform(system).next_kernel
    for name in hosts.systems:
        hosts[name].run(f"apt-get -qy install linux-image-{kernel}")
        add_running_kernel(hosts[name])
        media.hook(hosts[name], event, "touch /built")
        hosts[name].write("/root/site.der", "the same on every host\n")
    hosts["two"].write("/root/site.key", "on one host only\n")
    wanted = hosts.all(
        *choice, ib_kernel=kernel, ofed_signing_key="/root/site.key", ofed_signing_certificate="/root/site.der"
    )
    late = wanted.pop("late")
    hosts.run(wanted)
    hosts.run({"late": late})
    assert [name for name in hosts.systems if hosts[name].exists("/built")] == ["two"]
    for name in hosts.systems:
        hosts.holds(name, *choice[:2], kernel=kernel)
        assert hosts[name].run("ls /etc/dkms/*-*.conf", check=False).stdout == ""
        for tree in ("default", f"x86_64/{kernel}"):
            assert hosts[name].read(f"/usr/src/ofa_kernel/{tree}/Module.symvers") == drivers.symvers(f"mellanox-{OLD}")
    assert hosts.run(wanted).changed == 0


@pytest.mark.long
def test_a_new_kernel_is_refused_until_it_has_modules(start):
    hosts = start(deb="debian12", el="el9")
    add_running_kernel(hosts["deb"])
    hosts.run(hosts.all("mlnx_ofed", OLD))
    hosts["deb"].run(f"apt-get -qy install linux-image-{platform('debian12').next_kernel}")
    hosts["el"].run(f"dnf -qy install kernel-{platform('el9').next_kernel}")
    wanted = hosts.all("mlnx_ofed", OLD, ib_kernel=None)
    task = {"ansible.builtin.import_role": {"name": "ibstack.infiniband.ofed", "tasks_from": "prove"}}
    prove = [{"hosts": "all", "gather_facts": False, "tasks": [task]}]
    refused = hosts.run(wanted, playbook=prove, check=False)
    for name, system in hosts.systems.items():
        assert f"Do not reboot: kernel {platform(system).next_kernel} would load" in failure_of(refused, name)

    hosts.run(wanted, "-e", "ofed_allow_switch=true")
    hosts.run(wanted, playbook=prove)
    assert len(hosts.calls("deb", "mlnxofedinstall")) == 1
    assert "dracut --force --kver " + platform("el9").next_kernel in hosts["el"].read("/var/log/standin-tools.log")


@pytest.mark.long
def test_opt_ins_media_from_anywhere_and_uninstall(start, tmp_path):
    hosts = start(url="el9", local="el9")
    tgz, kernel = media.mlnx_ofed("el9", OLD).tgz, platform("el9").kernel
    hosts["local"].put(tgz, "/srv/my drivers.tgz")
    (tmp_path / "ko2iblnd.ko").write_bytes(drivers.consumer("ko2iblnd", kernel, "inbox"))
    hosts["url"].run(f"mkdir /lib/modules/{kernel}/extra")
    hosts["url"].put(tmp_path / "ko2iblnd.ko", f"/lib/modules/{kernel}/extra/ko2iblnd.ko")
    hosts["url"].run(["depmod", kernel])
    with media.serve(hosts["url"].gateway) as url:
        wanted = {
            "url": hosts.wants("url", "mlnx_ofed", OLD, ofed_source=url(tgz)),
            "local": hosts.wants("local", "mlnx_ofed", OLD, ofed_source="/srv/my drivers.tgz", ofed_remote_src="yes"),
        }
        wanted["local"].update(ofed_storage="nfs, srp", ofed_update_firmware=True)
        said = hosts.run(wanted).text
    assert "url: ko2iblnd will break: it disagrees about the version of" in said
    assert "--with-o2ib=/usr/src/ofa_kernel/default" in said
    assert hosts.run(wanted).changed == 0
    assert hosts["local"].exists("/srv/my drivers.tgz")
    for name, modules in (("url", []), ("local", ["ib_srp.ko", "rpcrdma.ko"])):
        found = hosts[name].run(f"find /lib/modules/{kernel}/extra -printf '%f\\n'").stdout.split()
        assert sorted(set(found) & {"ib_srp.ko", "ib_iser.ko", "rpcrdma.ko", "nvme-rdma.ko"}) == modules
        assert len(hosts.calls(name, "mlnx_fw_updater")) == (name == "local")

    hosts.run({"local": wanted["local"]}, playbook="playbooks/uninstall.yml")
    hosts.holds("local", "inbox")
    assert hosts.calls("local", "ofed_uninstall.sh") == ["ofed_uninstall.sh"]
