"""The role on each packaging, in systemd containers. Only Debian's opensm is the real program here."""

import pytest

from tests.support.containers import Cluster
from tests.support.containers_molecule import scenario

SECRET = "0x1badc0ffee15600d"
GUID = "0x0002c90300000001"
VARIABLES = {
    "opensm_keys": {"sm_key": SECRET},
    "opensm_routing_engine": "updn",
    "opensm_root_guids": ["0x200000"],
    "ib_partitions": [{"name": "storage", "pkey": 16, "members": ["ib_nodes", "0xaa=limited"]}],
}


def test_debian():
    with Cluster({"sm": "debian12"}) as cluster:
        node = cluster["sm"]
        run = {
            "groups": {"ib_subnet_managers": ["sm"]},
            "host_variables": {"sm": {"ib_port_guids": [GUID]}},
            "variables": VARIABLES,
        }
        checked = cluster.role("opensm", args=["--check", "--diff"], **run)
        assert "+sm_key (hidden)" in checked.output
        assert not node.exists("/usr/sbin/opensm")
        assert not node.exists("/etc/default/opensm")

        first = cluster.role("opensm", args=["--diff", "-vvv"], **run)
        assert f"sm_key {SECRET}" in node.read("/etc/opensm/opensm.conf")
        assert SECRET[2:] not in checked.output + first.output + node.run("journalctl --no-pager").stdout
        assert f'PORTS="{GUID}"' in node.read("/etc/default/opensm")
        assert node.run("systemctl is-enabled opensm").stdout == "enabled\n"
        assert node.run("systemctl is-active opensm", check=False).stdout == "inactive\n"
        verified = node.run(f"systemd-analyze verify --man=no opensm.service opensm@{GUID}.service")
        assert "opensm" not in verified.stderr
        assert "\nRestart=always\n" in node.read(f"/etc/systemd/system/opensm@{GUID}.service")
        assert cluster.role("opensm", **run).changed == 0

        before = node.run("cat /etc/opensm/*").stdout
        run["variables"] = VARIABLES | {"opensm_options": {"lmc": 9}, "ib_partitions": []}
        refused = cluster.role("opensm", check=False, **run)
        assert "Invalid Cached Option Value:lmc = 9" in refused.output, refused.output
        assert node.run("cat /etc/opensm/*").stdout == before


@pytest.mark.long
@pytest.mark.parametrize(
    ("image", "vendor", "directory", "service"),
    [
        ("debian13", False, "/etc/opensm", "opensm"),
        ("el9", False, "/etc/rdma", "opensm"),
        ("sles15", False, "/etc/opensm", "opensm"),
        ("el8", True, "/etc/opensm", "opensmd"),
    ],
)
def test_other_packagings(image, vendor, directory, service):
    with Cluster({"sm": image, "cn": image}) as cluster:
        for node in cluster.nodes.values() if vendor else ():
            node.write("/usr/sbin/opensm", "#!/bin/sh\necho OpenSM 5.21.0.MLNX20241126.d9aa3dff\n", 0o755)
            node.write("/etc/init.d/opensmd", "#!/bin/sh\n", 0o755)
            node.run("mkdir -p /etc/rc3.d && ln -s ../init.d/opensmd /etc/rc3.d/S09opensmd")
        run = {"groups": {"ib_subnet_managers": ["sm"]}, "variables": VARIABLES}
        cluster.role("opensm", **run)
        node = cluster["sm"]
        assert "0x00000000000000aa=limited" in node.read(f"{directory}/partitions.conf")
        assert f"--config {directory}/opensm.conf" in node.read("/etc/systemd/system/opensm@auto.service")
        assert "opensm@auto.service" in node.run(f"systemctl daemon-reload; systemctl show -p Wants {service}").stdout
        assert node.exists(f"/etc/systemd/system/multi-user.target.wants/{service}.service")
        assert cluster["cn"].exists("/usr/sbin/opensm") == vendor
        assert not cluster["cn"].exists("/etc/rc3.d/S09opensmd")
        assert cluster.role("opensm", **run).changed == 0


@pytest.mark.long
def test_molecule():
    scenario("network_opensm")
