# SPDX-License-Identifier: GPL-3.0-or-later
"""The guide's way from adopt.yml to a new partition. The stand-in for UFM drives a real opensm."""

import json

import pytest
import yaml

from tests.standins.ufm_api import TOKEN, Ufm


@pytest.mark.long
def test_a_declared_partition_carries_a_ping(lab, tmp_path):
    lab.bring_up()
    node1, node2 = lab["node1"], lab["node2"]
    with Ufm(tmp_path) as ufm:
        leaf = ufm.switch("leaf1", 0x1000)
        for node in lab:
            ufm.host(node.name, [node.guid()], leaf)

        def reload():
            node1.write("/etc/opensm/partitions.conf", ufm.partitions_conf())
            node1.run("systemctl kill --signal=HUP lab-opensm0")

        ufm.on_change = reload
        ufm.write("POST", "/resources/pkeys", {"pkey": "0x20", "guids": [node2.guid()[2:]], "ip_over_ib": False})
        # UFM's host, whose opensm is none of the inventory's.
        node1.write("/opt/ufm/files/conf/gv.cfg", "[Server]\nfabric_interface = ib0\n")
        options = ufm.variables() | {"ib_adopt_dir": str(tmp_path), "ib_fabric_source": "ufm"}
        lab.play("playbooks/adopt.yml", extra_vars=options)
        text = (tmp_path / "hosts.yml").read_text()
        inventory = yaml.safe_load(text)
        variables = inventory["ib_nodes"]["vars"]
        assert TOKEN not in text and [each["members"] for each in variables["ib_partitions"]] == [["node2"]]

        variables["ib_partitions"].append(
            {
                "name": "storage",
                "pkey": "0x0010",
                "members": ["ib_nodes"],
                "network": "10.16.0.0/16",
                "address_from": "hostname",
            }
        )
        secret = {"ufm_token": TOKEN}
        ufm.changes()
        done = lab.play("site.yml", inventory, "--check", "--diff", extra_vars=secret)
        assert f"+{node1.guid()} full" in done.output and ufm.changes() == []
        done = lab.play("site.yml", inventory, "-vv", extra_vars=secret)
        assert "UFM's partition storage (0x0010) member node[1-2] none -> full" in done.output
        assert TOKEN not in done.output and len(ufm.changes()) == 2
        assert node1.ping("10.16.0.2", interface="ib0.8010", wait=60)
        assert ufm.members("0x20") == {node2.guid(): "full"}
        assert not any(lab.play("site.yml", inventory, extra_vars=secret).changed.values()) and ufm.changes() == []

        lab.each(lambda node: node.run("mv /usr/sbin/ibnetdiscover /root"))
        lab.play("playbooks/doctor.yml", inventory, extra_vars=secret | {"ib_fabric_report_dir": str(tmp_path)})
        report = (tmp_path / "report.json").read_text()
        assert TOKEN not in report and json.loads(report)["verdict"] == "healthy", report
        assert [each["firmware"] for each in json.loads(report)["fabric"]["switches"]] == ["27.2012.1010"]
