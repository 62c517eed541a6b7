# SPDX-License-Identifier: GPL-3.0-or-later
"""MPSS's host code on a running host: real rpm, rpmbuild and systemd; stand-in packages, services and card.

The container's kernel is this machine's, so the modules are always rebuilt.
"""

import json
import os

import pytest

from tests.standins import media
from tests.support.containers import REPOSITORY, Cluster

pytestmark = pytest.mark.long

RUNNING = os.uname().release
# One card, which is online while the mpss service runs. modprobe loads nothing.
CARD = """
set -e
mkdir -p /run/class /etc/systemd/system/mpss.service.d /etc/modprobe.d
cp -r /sys/class/net /run/class
mount --bind /run/class /sys/class
mkdir -p /sys/class/mic/mic0 && printf ready >/sys/class/mic/mic0/state
cat >/etc/systemd/system/mpss.service.d/card.conf <<'END'
[Service]
ExecStartPost=/bin/sh -c 'cat /run/card-boots-to >/sys/class/mic/mic0/state'
ExecStopPost=/bin/sh -c 'printf ready >/sys/class/mic/mic0/state'
END
printf online >/run/card-boots-to
for name in mic compat ib_core ib_cm rdma_cm ib_umad ib_uverbs rdma_ucm ib_ipoib; do
    echo "install $name /bin/true"
done >/etc/modprobe.d/card.conf
"""
DRIVER = """
import json, sys
from utils._mpss import cards, state, trial
from utils._mpss.install import Install
from utils._system.errors import Failure
from utils._system.shell import Shell
try:
    if sys.argv[1] == "install":
        Install(json.loads(sys.argv[2]), [], None, None).run()
    elif sys.argv[1] == "confirm":
        trial.confirm()
    else:
        if sys.argv[1] == "restart":
            cards.stop(Shell(state.LOG))
        cards.start(Shell(state.LOG), [line.split() for line in sys.argv[2:] or ["--addbridge=br0"]], 5)
except Failure as error:
    print(error)
"""
SERVICES = ("mpss", "ofed-mic", "mpxyd")
STARTS = [f"{name} start" for name in SERVICES]
STOPS = [f"{name} stop" for name in reversed(SERVICES)]
ARMED = "/var/lib/ibstack/guard/armed.json"


class Phi:
    def __init__(self, node):
        self.node, self.seen = node, 0
        node.put(media.ofed("el7").directory, "/root/OFED")
        node.put(REPOSITORY / "plugins/module_utils", "/root/utils")
        node.run(f"yum -qy install kernel-{RUNNING} kernel-devel-{RUNNING} gcc make rpm-build cmake libnl3-devel")
        node.run(f"/root/OFED/install.pl --basic -k {RUNNING}")
        node.run(CARD)
        for name in SERVICES:
            text = (REPOSITORY / f"roles/mpss/templates/{name}.conf.j2").read_text()
            node.write(f"/etc/systemd/system/{name}.service.d/order.conf", text)

    def do(self, *arguments):
        """The failure's message, or nothing."""
        return self.node.run(["env", "-C", "/root", "python3", "-c", DRIVER, *arguments]).stdout

    def install(self, version):
        source = media.mpss("el7", version).tar
        self.node.put(source, "/root/mpss.tar")
        options = {name: [] for name in ("exclude", "keep", "remove_bystanders", "drivers")}
        options |= {"source": "/root/mpss.tar", "checksum": media.checksum(source), "identity": version}
        options |= {"kernel": RUNNING, "ofed": True, "activate": True, "reboot": False, "guard_timeout": 3600}
        options["management_address"] = None
        return self.do("install", json.dumps(options))

    def calls(self, *programs):
        """Those since the last look."""
        calls, start = media.calls(self.node), self.seen
        self.seen = len(calls)
        return [call for call in calls[start:] if call.split()[0] in programs and not call.endswith(" status")]

    def rpms(self):
        return sorted(self.node.run("rpm -qa").stdout.split())


def test_install_upgrade_and_both_ways_back():
    with Cluster({"phi": "el7"}) as cluster:
        node = cluster["phi"]
        phi = Phi(node)
        assert phi.install("3.7.2") == ""
        assert phi.calls("openibd") == ["openibd stop", "openibd restart"]
        assert node.exists(ARMED)
        assert (phi.do("confirm"), node.exists(ARMED)) == ("", False)
        assert phi.do("start") == ""
        assert phi.calls("micctrl", *SERVICES) == ["micctrl --initdefaults", "micctrl --addbridge=br0", *STARTS]
        node.write("/etc/mpxyd.conf", "log_level 9\n")
        old = phi.rpms()

        # The second of the two builds fails, when the new MPSS itself is already installed.
        node.write("/etc/rpm/macros.broken", "%__spec_install_post case %{name} in ofed-driver) exit 1;; esac\n")
        failure = phi.install("3.8.6")
        assert failure.startswith("rpmbuild exited with 1"), failure
        assert "Restored the packages that were there before" in failure
        assert phi.calls(*SERVICES) == STOPS + STARTS
        assert phi.rpms() == old

        node.run("rm /etc/rpm/macros.broken")
        assert phi.install("3.8.6") == ""
        assert phi.calls(*SERVICES) == STOPS
        assert not [name for name in phi.rpms() if "3.7.2" in name]
        assert node.read("/etc/mpxyd.conf") == "log_level 9\n"

        node.run("printf 'boot failed' >/run/card-boots-to")
        assert "mic0 is 'boot failed'" in phi.do("start")
        assert phi.calls(*SERVICES) == ["mpss start"]

        # What the guard runs when the management network is lost.
        node.run("printf online >/run/card-boots-to && /var/lib/ibstack/mpss/restore")
        assert phi.rpms() == old
        assert "restored the old one by itself" in phi.do("confirm")
        phi.calls()
        node.run("systemctl stop mpss")
        assert phi.calls(*SERVICES) == STOPS


def test_configuring_cards_that_have_run():
    with Cluster({"phi": "el7"}) as cluster:
        node = cluster["phi"]
        phi = Phi(node)
        bridge, network = "--addbridge=br0 --type=internal", "--network=static --bridge=br0"

        def ran():
            return [call.removeprefix("micctrl ") for call in phi.calls("micctrl", *SERVICES)]

        assert phi.install("3.8.6") + phi.do("confirm") + phi.do("start", bridge) == ""
        node.run("systemctl stop ofed-mic")
        ran()
        assert phi.do("start", bridge) == ""
        assert ran() == STARTS[1:]

        failure = phi.do("restart", bridge, network, "--nonsense")
        assert "unknown option --nonsense\nThe cards are online without that command" in failure
        assert ran() == [*STOPS, "--initdefaults", network, "--nonsense", *STARTS]

        node.run("mkdir -p /root/.ssh && echo ssh-rsa AAAA ibstack-mpss >/root/.ssh/id_rsa.pub")
        assert phi.do("restart", bridge, network) == ""
        assert ran() == [*STOPS, "--initdefaults", "--sshkeys=root", *STARTS]

        assert phi.do("restart", "--network=default", bridge, network) == ""
        assert ran() == [*STOPS, "--initdefaults", "--network=default", network, *STARTS]
        assert "Bridge br0 already exists" in phi.do("restart", f"{bridge} --mtu=1500")
