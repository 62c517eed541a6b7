"""doctor.yml across the VM lab: the survey, pings over IPoIB, and the verbs tests over rdma_rxe."""

import json

import pytest

BLOCK_ROCE = "echo 'table ip t { chain c { type filter hook input priority 0; udp dport 4791 drop; }; }' | nft -f -"


def doctor(lab, directory, *arguments, **options):
    variables = {"ib_fabric_report_dir": str(directory), "ib_fabric_traffic": True, "ib_health_interval": 0}
    variables.update({f"ib_fabric_{key}": value for key, value in options.items()})
    done = lab.play("playbooks/doctor.yml", None, *arguments, extra_vars=variables, check=False)
    print(done.output)
    report = json.loads((directory / "report.json").read_text())
    (directory / "report.json").unlink()
    print(json.dumps(report["traffic"]))
    assert bool(done.rc) == bool(report["counts"]["error"])
    assert not any(done.changed.values())
    return report


def faults(report):
    return sorted((each["id"], *each["hosts"]) for each in report["findings"] if each["severity"] != "info")


def results(report):
    return sorted((test["test"], test["outcome"], test["counted"]) for test in report["traffic"])


def add_rxe(node):
    node.install("ibverbs-providers", "ibverbs-utils", "perftest", "nftables")
    node.run("modprobe -a rdma_rxe ib_uverbs && rdma link add rxe0 type rxe netdev eth1")
    node.wait_until("chmod 666 /dev/infiniband/uverbs* && ibv_devinfo -d rxe0")


@pytest.mark.long
def test_all_tests_pass_and_a_blocked_peer_is_a_finding(lab, tmp_path):
    lab.bring_up()
    lab.each(add_rxe)
    verbs = {"traffic_devices": "rxe0", "traffic_tests": "pingpong,bandwidth", "survey": False}
    report = doctor(lab, tmp_path, **verbs, traffic_timeout=60)
    assert faults(report) == []
    assert results(report) == [("bandwidth", "passed", True)] * 2 + [("pingpong", "passed", True)] * 2

    # The programs still meet over TCP, and then wait for packets that never come.
    lab["node2"].run(BLOCK_ROCE)
    report = doctor(lab, tmp_path, **verbs | {"traffic_tests": "pingpong"}, traffic_timeout=8)
    assert faults(report) == [("traffic-pair-failed", "node1", "node2")]
    assert "it hung" in report["findings"][0]["evidence"]
    for node in lab:
        assert node.run("pidof ibv_ud_pingpong ib_write_bw; ls -d /tmp/ibstack-traffic-*", check=False).stdout == ""


@pytest.mark.long
def test_a_survey_of_three_hosts_and_who_is_blamed(start_lab, tmp_path):
    lab = start_lab(nodes=3)
    lab.bring_up()
    report = doctor(lab, tmp_path, traffic_tests="ping")
    assert (report["verdict"], faults(report)) == ("healthy", [])
    assert results(report) == [("ping", "passed", True)] * 3
    assert [manager["host"] for manager in report["subnets"][0]["managers"]] == ["node1"]
    assert "Nodes=node[1-3]" in (tmp_path / "topology.conf").read_text()

    lab.each(lambda node: node.run("echo 0 | tee /proc/sys/net/ipv4/conf/*/rp_filter"))
    lab["node2"].run(f"ip route add 10.254.0.11/32 via {lab['node1'].address} dev eth1")
    assert faults(doctor(lab, tmp_path, traffic_tests="ping", survey=False)) == [("traffic-not-on-infiniband", "node2")]
    lab["node2"].run("ip route delete 10.254.0.11/32")

    lab.each(add_rxe)
    verbs = {"traffic_devices": "rxe0", "traffic_tests": "pingpong", "survey": False, "traffic_timeout": 10}
    lab["node3"].run(BLOCK_ROCE)
    assert faults(doctor(lab, tmp_path, **verbs)) == [("traffic-failed", "node3")]

    # Root would pass here.
    lab["node3"].run("nft delete table ip t")
    lab["node2"].write("/etc/security/limits.d/low.conf", "nobody - memlock 0\n")
    report = doctor(lab, tmp_path, **verbs)
    assert faults(report) == [("traffic-failed", "node2")]
    assert "Couldn't register MR" in json.dumps(report["findings"])
