# SPDX-License-Identifier: GPL-3.0-or-later
"""IPoIB under Debian 13's netplan 1.x, systemd and NetworkManager."""

import re

import pytest

from tests.support.ipoib_lab import Bench, failing, live

pytestmark = pytest.mark.long


def test_changes_to_ib0_lose_no_packet_on_the_management_interface(start_lab):
    with Bench(start_lab(nodes=3, debian=13), ["netplan-networkd", "networkmanager"]) as bench:
        one = bench.nodes[0]
        assert one.run("dpkg-query -W -f '${Version}' netplan.io").stdout.startswith("1.")
        one.run(
            f"systemd-run -u stream ping -i 0.05 -W 5 {bench.peer.address}; systemd-run -u watch ip monitor address"
        )
        one.run("systemctl daemon-reload")  # Runs netplan's generator.

        def ib0(node, **keys):
            return {"name": "ib0", "address": f"10.1.0.{node.number}/16", **keys}

        bench.play(lambda node: [ib0(node)])
        bench.expect(lambda node: failing(ping=node.ping("10.1.0.1", wait=60)))
        route = {"to": "10.9.0.0/16", "via": "10.1.0.1"}
        bench.play(lambda node: [ib0(node, mode="connected", routes=[route]), "ib0.8010"])
        bench.expect(lambda node: failing(ping=node.ping("10.9.0.1", 60000, wait=60), child="ib0.8010" in live(node)))

        answered = [
            int(n) for n in re.findall(r"bytes from.*icmp_seq=(\d+)", one.run("journalctl -u stream -o cat").stdout)
        ]
        assert len(answered) > 100 and sorted(answered) == list(range(1, len(answered) + 1))
        assert not re.findall(r"Deleted.* eth", one.run("journalctl -u watch -o cat").stdout)
