"""The lab's own adapter, switches and faults, without the collection."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from lab import LabError
from lab.common import PROJECT
from lab.fabric import switch

pytestmark = pytest.mark.long

PARTITIONS = "Default=0x7fff,ipoib: ALL=full;\nhalf=0x10,ipoib: {0}=full, {1}=limited, {2}=limited;\n"


def counter(node, name, rail=0):
    return int(node.read(f"/sys/class/infiniband/soft{rail}/ports/1/counters/{name}"))


def test_traffic_partitions_and_faults_on_three_nodes_and_two_rails(start_lab):
    lab = start_lab(nodes=3, rails=2)
    one, two, three = lab
    one.write("/etc/opensm/partitions.conf", PARTITIONS.format(*(node.guid() for node in lab)))
    lab.bring_up()
    assert two.ping("10.254.0.13", 2016, "ib0")
    assert two.ping("10.253.0.13", 2016, "ib1")
    assert counter(three, "port_rcv_data") > 2044 / 4

    # Two limited members hold the same key, and still cannot talk to each other.
    child = "ip link add ib0.8010 link ib0 type ipoib pkey 0x8010 && ip link set ib0.8010 up"
    lab.each(lambda node: node.run(f"{child} && ip address add 10.16.0.{node.number}/24 dev ib0.8010"))
    assert two.ping("10.16.0.11", wait=60)
    assert three.ping("10.16.0.11", wait=60)
    assert not two.ping("10.16.0.13", wait=4)

    three.pull_cable(rail=1)
    assert (three.port(1)["physical_state"], counter(three, "link_downed", 1)) == ("Polling", 1)
    assert not two.ping("10.253.0.13", wait=3)
    assert two.ping("10.254.0.13")
    three.plug_cable(rail=1)
    assert two.ping("10.253.0.13", wait=90)

    two.set_rate(width=1, speed="QDR")
    assert two.port()["rate"] == "10 Gb/sec (1X QDR)"
    two.raise_counter("symbol_error", 70000)
    assert counter(two, "symbol_error") == 65535
    with pytest.raises(LabError, match="Invalid argument"):
        two.raise_counter("symbol_errors", 1)

    assert three.run("modprobe -r softhca; modprobe softhca adapters=9", check=False).rc == 1
    assert three.run("ls /sys/class/infiniband").stdout == ""
    three.run("modprobe softhca")
    three.wait_for_port("ACTIVE", rail=1)
    assert not any(lab.each(lambda node: node.run("dmesg | grep -E 'BUG|WARNING|Oops|overran' || true").stdout))


def test_a_link_that_trains_during_the_first_sweep_is_configured(lab, monkeypatch):
    one, two = lab
    one.install_opensm()
    one.run("modprobe ib_umad")
    two.pull_cable()
    manage = switch.Switch._manage

    def plug_in_once_read(self, through, attribute, modifier, new):
        answer, port = manage(self, through, attribute, modifier, new), self.ports[2]
        if (attribute, modifier) == (switch.PORT_INFO, port.number) and not port.plugged:
            port.plugged = True
            self.train(port)
        return answer

    monkeypatch.setattr(switch.Switch, "_manage", plug_in_once_read)
    one.run("systemd-run opensm")
    two.wait_for_port("ACTIVE", timeout=40)


def test_a_master_learns_of_a_standby_whose_first_trap_was_lost(lab, monkeypatch):
    one, two = lab
    lab.bring_up()
    two.install_opensm()
    receive, traps = switch.Switch.receive, []

    def lose_the_first_trap(self, port, frame):
        if frame.dest_qp == 0 and frame.data[3] == switch.TRAP:
            traps.append(frame)
            if len(traps) == 1:
                return
        receive(self, port, frame)

    monkeypatch.setattr(switch.Switch, "receive", lose_the_first_trap)
    two.run("systemd-run opensm")
    one.wait_until(f"saquery SMIR | grep -i {two.guid()[2:].lstrip('0')}", 40)
    two.run("sleep 3")
    acknowledged = len(traps)
    two.run("sleep 3")
    assert len(traps) == acknowledged > 1


def test_link_frames_from_before_a_boot_do_not_keep_the_port_down(start_lab):
    (node,) = start_lab(nodes=1)
    node.reset(wait=False)
    for _frame in range(3):  # QEMU drops those that it holds at each reset of the card, and keeps the rest.
        time.sleep(1.5)
        with node._network.cable(0, 0):
            pass
    node.wait_for_boot()
    node.wait_for_port("INIT", timeout=20)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_lab_listens_on_loopback_and_leaves_nothing_behind(stop):
    command = [sys.executable, "-m", "lab", "run", "--nodes", "1", "--wait"]
    options = {"cwd": PROJECT, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options
    ) as process:
        try:
            directory = Path(process.stdout.readline().split()[3]).parent
            (vm,) = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            sockets = subprocess.run(["ss", "-Hlntup"], capture_output=True, text=True, check=True).stdout.splitlines()
            ours = [line.split()[4] for line in sockets if f"pid={vm}," in line or f"pid={process.pid}," in line]
            assert [address.rpartition(":")[0] for address in ours] == ["127.0.0.1"]
        finally:
            process.send_signal(stop)
        assert process.wait(60) == 130
    assert not Path(f"/proc/{vm}").exists()
    assert not directory.exists()
