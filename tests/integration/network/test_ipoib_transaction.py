# SPDX-License-Identifier: GPL-3.0-or-later
"""Takeover, rollback and removal under the real networkd, netplan and ifupdown.

The adapter is a stand-in: a veth link whose sysfs directory says that it is IPoIB. It has no children and no partition.
"""

import pytest

from tests.support.containers import Cluster, image

DISGUISE = """
mkdir -p /run/real/{0}; mount --bind /sys/devices/virtual/net/{0} /run/real/{0}
mount -t tmpfs tmpfs /sys/devices/virtual/net/{0}; cd /sys/devices/virtual/net/{0}; ln -s /run/real/{0}/* .
rm type address; echo 32 > type; echo datagram > mode
echo 80:00:00:48:fe:80:00:00:00:00:00:00:00:02:c9:03:00:00:10:01 > address
"""
LINK = "ip link add ib0 type veth peer name far0; ip link set far0 up" + DISGUISE.format("ib0")
NETWORKD = "systemctl unmask systemd-networkd; systemctl enable --now systemd-networkd; "
BY_HAND = {
    "networkd": (
        "/etc/systemd/network/01-fabric.network",
        "[Match]\nName=ib0\n[Link]\nMTUBytes=3000\n[Network]\nAddress=10.1.0.7/16\n",
        NETWORKD + "networkctl reload",
    ),
    "netplan": (
        "/etc/netplan/60-site.yaml",
        "network:\n  version: 2\n  ethernets:\n    ib0:\n      addresses: [10.1.0.7/16]\n      mtu: 3000\n",
        "/usr/libexec/netplan/generate; " + NETWORKD + "networkctl reload",
    ),
    "ifupdown": (
        "/etc/network/interfaces",
        "auto ib0\niface ib0 inet static\n  address 10.1.0.7/16\n  mtu 3000\n",
        "systemctl unmask networking systemd-networkd; systemctl enable networking; ifup ib0",
    ),
}
LIVE = "cat /sys/class/net/ib0/mode /sys/class/net/ib0/mtu /sys/class/net/ib0/operstate; ip -4 -br address show ib0"
FILES = "find /etc/netplan /etc/network /etc/systemd/network* /etc/udev -type f | sort | xargs md5sum"
IB0 = {"name": "ib0", "address": "10.1.0.7/16"}


def play(cluster, entry, check=True, **variables):
    variables |= {"ipoib_interfaces": entry, "ib_activate": True}
    return cluster.role("ipoib", variables=variables, check=check)


def said(result):
    return " ".join(result.output.replace("''", "'").split())


@pytest.fixture
def cluster():
    with Cluster({"n1": image("debian12", install="network-manager netplan.io ifupdown")}) as running:
        running["n1"].run("systemctl disable --now NetworkManager")  # It would take the veth link for Ethernet.
        yield running


@pytest.mark.parametrize(
    "backend", [pytest.param(name, marks=[pytest.mark.long] * (name != "networkd")) for name in BY_HAND]
)
def test_rollback_takeover_a_change_under_a_job_and_removal(cluster, backend):
    node = cluster["n1"]
    path, text, command = BY_HAND[backend]
    node.run("set -e; " + LINK)
    node.write(path, text, 0o600 if backend == "netplan" else 0o644)
    node.run(f"{command}; for n in $(seq 60); do ip address show ib0 | grep -q 10.1.0.7 && break; sleep 0.5; done")
    live, files = node.run(LIVE).stdout, node.run(FILES).stdout
    assert live.split()[:3] + live.split()[-1:] == ["datagram", "3000", "up", "10.1.0.7/16"]

    # No server answers, so this cannot work.
    failed = play(cluster, {"name": "ib0", "dhcp": True, "mode": "connected"}, check=False, ipoib_timeout=5)
    assert "ib0: it has no DHCP lease. The old files and live settings are back." in said(failed), failed.output
    assert (node.run(LIVE).stdout, node.run(FILES).stdout) == (live, files)

    node.run("cp /bin/sleep /root/slurmstepd; systemd-run /root/slurmstepd 999; systemd-run -u watch ip monitor")
    play(cluster, IB0 | {"mtu": 4092, "routes": [{"to": "10.9.0.0/16", "via": "10.1.0.1"}]})
    events = node.run("journalctl -u watch -o cat").stdout
    assert "mtu 4092" in events and "10.9.0.0/16 via 10.1.0.1" in events
    assert not [line for line in events.splitlines() if "DOWN" in line or ("Deleted" in line and "inet " in line)]
    assert "ib0" not in node.run(f"cat {path}", check=False).stdout
    assert text in node.run(f"cat /var/lib/ibstack/ipoib/backups/*{path}").stdout

    node.run("ip address add 10.7.0.7/24 dev ib0")
    play(cluster, [], ipoib_allow_restart=True)
    assert node.run("ip -4 -br address show ib0").stdout.split()[2:] == ["10.7.0.7/24"]
    assert not node.run("ip route show 10.9.0.0/16").stdout
    assert "ibstack" not in node.run(FILES).stdout


@pytest.mark.long
def test_a_change_that_cuts_off_ansible_is_undone(cluster):
    node = cluster["n1"]
    node.run(NETWORKD + DISGUISE.format("eth0"))
    own = {"name": "eth0", "address": node.run("ip -4 -br address show eth0").stdout.split()[2]}
    play(cluster, own)
    assert "Ansible is connected to that address" in said(play(cluster, [], check=False))

    files = node.run(FILES).stdout
    # Replies to the controller would go to a gateway that is not there.
    nobody = own["address"].rpartition(".")[0] + ".254"
    cut = play(cluster, own | {"routes": [{"to": node.gateway, "via": nobody}]}, check=False, ipoib_timeout=8)
    assert "The change cut off Ansible's own connection" in said(cut), cut.output
    assert node.run(FILES).stdout == files
    assert nobody not in node.run("ip route").stdout


OTHERS = r"""
ip link add st type veth peer name st2; ip link add dh type veth peer name dh2; ip link set st2 up
printf '[Match]\nName=dh2\n[Network]\nAddress=10.6.0.1/24\nDHCPServer=yes\n' >/etc/systemd/network/server.network
cat >/etc/netplan/10-site.yaml <<END
network:
  ethernets:
    st: {addresses: [10.5.0.7/24], routes: [{to: 10.55.0.0/16, via: 10.5.0.1}]}
    dh: {dhcp4: true, dhcp4-overrides: {route-metric: 5000}}
END
/usr/libexec/netplan/generate; systemctl unmask systemd-networkd; systemctl enable --now systemd-networkd
timeout 60 sh -c 'until ip -4 route show default | grep -q " dh "; do sleep 0.5; done'
ip address add 10.5.0.200/24 dev st
"""


@pytest.mark.parametrize("system", ["debian12", pytest.param("debian13", marks=pytest.mark.long)])
def test_other_interfaces_lose_nothing_though_netplan_has_rewritten_their_files(system):
    with Cluster({"n1": image(system, install="network-manager netplan.io ifupdown")}) as cluster:
        node = cluster["n1"]
        node.run("set -e; systemctl disable --now NetworkManager; " + LINK + OTHERS)
        node.run("/usr/libexec/netplan/generate; systemd-run -u watch ip -4 monitor address route")
        play(cluster, IB0, ipoib_backend="netplan")
        play(cluster, IB0 | {"routes": ["10.9.0.0/16"]})
        events = node.run("journalctl -u watch -o cat").stdout
        # The route to a lease's own network is replaced by one with metric 0, which is there first.
        deleted = [line for line in events.splitlines() if "Deleted" in line and "10.6.0.0/24 dev dh" not in line]
        assert "10.9.0.0/16 dev ib0" in events and not deleted, events
        assert node.run("ip route show 10.6.0.0/24 dev dh; ip route show default dev dh").stdout.count("\n") >= 2
        assert not node.run("find /run/systemd/network -name '*ibstack*'").stdout
