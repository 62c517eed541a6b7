# SPDX-License-Identifier: GPL-3.0-or-later
"""A stand-in for MLNX_OFED on a real kernel: modules that are built and loaded, reboots, and a lost network."""

import json

import pytest

from lab.image import Image
from tests.standins import media
from tests.support import cache

pytestmark = pytest.mark.long

VERSION = "24.10-1.1.4.0"
LAST_DECISION = "/var/lib/ibstack/guard/last.json"
ROLE = [{"hosts": "ib_nodes", "gather_facts": False, "roles": ["ibstack.infiniband.ofed"]}]
REBOOT_TASK = {"ansible.builtin.include_role": {"name": "ibstack.infiniband.ofed", "tasks_from": "reboot"}}
REBOOT = [{"hosts": "ib_nodes", "gather_facts": False, "tasks": [REBOOT_TASK]}]
# As when the vendor's mlx5_core does not take the Ethernet port that the inbox one drove.
DRIVER = "/sys/bus/virtio/drivers/virtio_net"
LOSE_ETH0 = f"[ -e /run/eth0 ] || basename $(readlink /sys/class/net/eth0/device) | tee /run/eth0 >{DRIVER}/unbind"
REGAIN_ETH0 = f"[ ! -e /run/eth0 ] || {{ cat /run/eth0 >{DRIVER}/bind; rm /run/eth0; }}"
# As a job does, so that the new ones first load at boot.
HOLD_THE_MODULES = "modprobe ib_umad && udevadm settle && systemd-run sh -c 'exec sleep 3600 </dev/infiniband/umad0'"


@pytest.fixture(scope="module")
def prebuilt():
    """Media with modules for the lab's first kernel, built on this machine to spare the VM a compiler."""
    image = Image().build()
    kernel = image.debian.kernels[0]
    package = image.directory / image.debian.deb(f"linux-image-{kernel}").name
    root = cache.directory(
        "lab-kernel", [str(package)], lambda into: cache.call("dpkg-deb", "--extract", package, into)
    )
    return media.mlnx_ofed("debian12", VERSION, (kernel, image.debian.headers(kernel), root)).tgz


@pytest.fixture
def start(start_lab):
    """As start_lab; a failed test also shows what node1 has logged."""
    labs = []

    def started(**shape):
        labs.append(start_lab(**shape))
        return labs[-1]

    yield started
    for lab in labs:
        logs = (
            "cut -c-200 /var/log/ibstack/ofed.log | tail -120; journalctl -q -u ibstack-guard -u openibd; dmesg | tail"
        )
        print(lab["node1"].run(logs, check=False, timeout=60).stdout)


def inventory(source, tmp_path, **more):
    wanted = {"ofed_stack": "mlnx_ofed", "ofed_source": str(source), "ofed_checksum": media.checksum(source)}
    wanted.update(ofed_free_space=200, ofed_build_cache=str(tmp_path), **more)
    return {"ib_nodes": {"hosts": {"node1": wanted}}}


def words(play):
    return " ".join(play.output.split())


def assert_vendor_stack_runs(node):
    assert node.read("/sys/module/mlx_compat/version").strip() == VERSION
    assert node.read("/sys/module/ib_core/version").strip() == VERSION
    assert {"softhca", "ib_ipoib", "ib_umad"} <= set(node.run("ls /sys/module/ib_core/holders").stdout.split())


def assert_inbox_stack_runs(node):
    node.run('! test -e /sys/module/mlx_compat && ! test -e /etc/init.d/openibd && test -z "$(dpkg --audit)"')
    assert "/kernel/" in node.run("modinfo -n ib_core").stdout
    node.wait_for_port("INIT")


def test_dkms_builds_modules_that_load(start, tmp_path):
    wanted = inventory(media.mlnx_ofed("debian12", VERSION).tgz, tmp_path)
    lab = start(nodes=1)
    node = lab["node1"]
    boot = node.boot_id

    lab.play(ROLE, wanted)
    assert f"{lab.kernels[0]}, x86_64: installed" in node.run("dkms status mlnx-ofed-kernel").stdout
    assert "/updates/dkms/" in node.run("modinfo -n ib_core").stdout
    assert_vendor_stack_runs(node)
    assert node.boot_id == boot
    node.wait_for_port("INIT")
    node.run("ip link show ib0")

    calls = media.calls(node)
    assert lab.play(ROLE, wanted).changed == {"node1": 0}
    assert media.calls(node) == calls
    node.run("! test -e /etc/systemd/system/ibstack-guard.timer")


def test_a_kernel_with_no_modules_is_refused_before_the_reboot(prebuilt, start, tmp_path):
    lab, wanted = start(nodes=1), inventory(prebuilt, tmp_path, ib_reboot=True)
    node = lab["node1"]
    boot = node.boot_id
    lab.play(ROLE, wanted)
    assert_vendor_stack_runs(node)

    kernel = node.install_kernel()
    refused = lab.play(REBOOT, wanted, check=False)
    assert refused.failed == {"node1": 1}
    assert kernel in words(refused).partition("Prove that the next kernel")[2]
    assert node.boot_id == boot
    assert_vendor_stack_runs(node)


def test_a_host_whose_reload_kills_the_management_interface_comes_back(prebuilt, start, tmp_path):
    lab, wanted = start(nodes=1), inventory(prebuilt, tmp_path, ofed_guard_timeout=20)
    node = lab["node1"]
    boot = node.boot_id
    media.hook(node, "openibd.start", LOSE_ETH0)
    media.hook(node, "openibd.stop", REGAIN_ETH0)

    play = lab.play(ROLE, wanted, check=False)
    assert play.failed == {"node1": 1}, play.output
    node.wait_until(f"! test -e /var/lib/ibstack/guard/armed.json && test -e {LAST_DECISION}", 600)
    decision = json.loads(node.read(LAST_DECISION))
    assert (decision["outcome"], decision["detail"]) == ("restored", "no interface has the address 10.0.2.15")
    assert node.boot_id == boot
    assert_inbox_stack_runs(node)

    calls = media.calls(node)
    again = lab.play(ROLE, wanted, check=False)
    assert again.failed == {"node1": 1}
    assert "ofed_retry" in again.output
    assert media.calls(node) == calls


def test_a_held_stack_comes_up_with_the_reboot_and_the_guard_stands_down(prebuilt, start, tmp_path):
    lab, wanted = start(nodes=1), inventory(prebuilt, tmp_path)
    node = lab["node1"]
    boot = node.boot_id
    node.run(HOLD_THE_MODULES)

    assert "A reboot is due" in words(lab.play(ROLE, wanted))
    assert node.boot_id == boot
    node.run("! test -e /sys/module/mlx_compat")

    calls = media.calls(node)
    lab.play(ROLE, wanted, extra_vars={"ib_reboot": True})
    assert node.boot_id != boot
    assert_vendor_stack_runs(node)
    node.wait_for_port("INIT")
    node.run("! test -e /etc/systemd/system/ibstack-guard.timer")
    assert not [call for call in media.calls(node)[len(calls) :] if "mlnxofedinstall" in call]
    assert lab.play(ROLE, wanted, extra_vars={"ib_reboot": True}).changed == {"node1": 0}


def signing_key(directory, name, subject, *issuer):
    key, certificate = directory / f"{name}.key", directory / f"{name}.der"
    request = ["req", "-new", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={subject}", "-outform", "DER"]
    signer = ["-CAkey", issuer[0], "-CA", issuer[1]] if issuer else []
    cache.call("openssl", *request, *signer, "-keyout", key, "-out", certificate)
    return key, certificate


def test_under_secure_boot_only_modules_signed_with_an_enrolled_key_pass(prebuilt, start, tmp_path):
    enrolled = signing_key(tmp_path, "site", "Site modules", *signing_key(tmp_path, "authority", "Site authority"))
    namesake = signing_key(tmp_path, "namesake", "Site modules")
    sources = media.mlnx_ofed("debian12", VERSION).tgz
    dkms = inventory(sources, tmp_path)
    rebuild = inventory(sources, tmp_path, ofed_kernel_modules="rebuild", ofed_allow_switch=True, ib_reboot=True)
    lab = start(nodes=1)
    node = lab["node1"]
    node.boot_securely(*enrolled)
    assert "Secure boot enabled" in node.run("dmesg").stdout

    def give_dkms(key, certificate):
        node.put(key, "/var/lib/dkms/mok.key")
        node.put(certificate, "/var/lib/dkms/mok.pub")

    assert "is not signed" in words(lab.play(ROLE, inventory(prebuilt, tmp_path), check=False))
    assert "Cannot sign modules" in words(lab.play(ROLE, rebuild, check=False))
    give_dkms(*namesake)
    assert "not enrolled (mokutil --import /var/lib/dkms/mok.pub" in words(lab.play(ROLE, dkms, check=False))
    assert media.calls(node) == []

    give_dkms(*enrolled)
    lab.play(ROLE, dkms)
    assert_vendor_stack_runs(node)
    assert "/dkms/" in node.run("modinfo -n ib_core").stdout

    node.run("mv /var/lib/dkms/mok.* /root")
    keys = {"ofed_signing_key": "/root/mok.key", "ofed_signing_certificate": "/root/mok.pub"}
    lab.play(ROLE, rebuild, extra_vars=keys)
    boot = node.boot_id
    lab.play(REBOOT, rebuild, extra_vars=keys)
    assert node.boot_id != boot
    assert_vendor_stack_runs(node)
    assert "/dkms/" not in node.run("modinfo -n ib_core").stdout
    assert node.run("modinfo -F signer ib_core").stdout.strip() == "Site authority"


def test_a_host_that_boots_without_its_management_interface_restores_and_reboots_once(prebuilt, start, tmp_path):
    lab, wanted = start(nodes=1), inventory(prebuilt, tmp_path, ofed_guard_timeout=20, ib_reboot=True)
    node = lab["node1"]
    media.hook(node, "openibd.start", f"modprobe virtio_net; {LOSE_ETH0}")  # At boot it runs before udev.
    node.run(HOLD_THE_MODULES)
    node.write("/etc/rc.local", "#!/bin/sh\necho boot >>/root/boots; sync\n", 0o755)

    play = lab.play(ROLE, wanted, check=False)
    assert play.failed == {"node1": 1}
    assert "restored the old one by itself" in words(play), play.output
    node.wait_for_boot()
    assert json.loads(node.read(LAST_DECISION))["outcome"] == "restored-rebooted"
    assert node.read("/root/boots") == "boot\nboot\n"
    assert_inbox_stack_runs(node)
    node.run("! test -e /etc/systemd/system/ibstack-guard.timer")
