"""What `make demo` shows, after a run in check mode that must leave the fresh hosts as they are."""

from lab.demo import INVENTORY, ping_at_full_mtu, wait_for_fabric

FINGERPRINT = (
    "find /etc /var/lib/ibstack /var/lib/dpkg/status -type f -exec cksum {} + 2>/dev/null | sort; "
    "cut -d' ' -f1 /proc/modules | grep -E '^(ib|rdma)_'; ip -brief address"
)


def fingerprints(lab):
    return lab.each(lambda node: node.run(FINGERPRINT).stdout)


def test_site_takes_bare_hosts_to_a_fabric_that_survives_a_reboot(lab):
    assert [node.port()["state"] for node in lab] == ["INIT", "INIT"]
    fresh = fingerprints(lab)

    preview = lab.play("site.yml", INVENTORY, "--check", "--diff")
    assert all(preview.changed[node.name] for node in lab)
    for promise in ("rdma-core", "opensm", "10.254.0.11/24", "10.254.0.12/24"):
        assert promise in preview.output
    assert fingerprints(lab) == fresh
    assert "node1 ib0 address none -> 10.254.0.11/24" in preview.output.partition("Would change:")[2]

    first = lab.play("site.yml", INVENTORY)
    ports = [node.port() for node in lab]
    assert [port["state"] for port in ports] == ["ACTIVE", "ACTIVE"]
    assert {port["sm_lid"] for port in ports} == {ports[0]["lid"]}
    assert lab["node2"].run("pgrep -x opensm", check=False).rc == 1
    assert "10.254.0.12/24" in lab["node2"].run("ip address show ib0").stdout
    assert "WARNING" not in first.output
    ping_at_full_mtu(lab)

    second = lab.play("site.yml", INVENTORY)
    assert second.changed == {"node1": 0, "node2": 0}
    assert "node2 ib0 address none -> 10.254.0.12/24" in first.output.partition("Changed:")[2]
    assert "Changed: nothing" in second.output
    tasks = [run.output.count("TASK [") for run in (first, preview, second)]
    assert all(count <= most for count, most in zip(tasks, (30, 15, 6), strict=True)), tasks

    lab.reboot()
    wait_for_fabric(lab)
    ping_at_full_mtu(lab, wait=60)
    assert lab.each(lambda node: node.read("/sys/class/net/ib0/mtu")) == ["2044\n"] * 2
