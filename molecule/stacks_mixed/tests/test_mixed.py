# SPDX-License-Identifier: GPL-3.0-or-later
"""Each host has its own stack and no other, and no installer ran twice."""

import pytest

EXPECTED = {
    "oss1": ("kernel/", "10.254.0.1", []),
    "cn001": ("extra/mlnx-ofa_kernel/", "10.254.1.1", ["mlnxofedinstall"]),
    "phi01": ("updates/", "10.254.2.1", ["install.pl"]),
}


@pytest.fixture
def name(host):
    return host.check_output("uname -n")


def test_the_stack_and_its_one_install(host, name):
    directory, _address, installers = EXPECTED[name]
    log = host.run("grep -v -e --check-deps-only /var/log/standin-calls.log").stdout
    calls = [line.split()[0] for line in log.splitlines()]
    assert [call for call in calls if call in ("mlnxofedinstall", "install.pl")] == installers
    assert host.package("rdma-core").is_installed if name == "oss1" else directory in core(host)


def core(host):
    return host.check_output("modinfo -n -k $(ls /lib/modules) ib_core")


def test_mpss_is_on_the_xeon_phi_host_alone(host, name):
    assert host.file("/usr/sbin/micctrl").exists == (name == "phi01")
    if name == "phi01":
        assert host.check_output("rpm -qf %s", core(host)).startswith("ofed-driver-")


def test_the_addresses(host, name):
    assert host.run("grep -rwF %s /etc/netplan /etc/sysconfig/network-scripts", EXPECTED[name][1]).stdout


def test_slurmd_waits_on_the_hosts_that_compute(host, name):
    assert host.file("/etc/systemd/system/slurmd.service.d/ibstack-ready.conf").exists == (name != "oss1")
