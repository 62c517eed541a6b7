# SPDX-License-Identifier: GPL-3.0-or-later
"""A made-up host whose cards the stand-in tools play, planned by the role ib_adapter."""

import json
import os
import subprocess

from ansible_collections.ibstack.infiniband.plugins.module_utils._facts.collect import collect
from ansible_collections.ibstack.infiniband.plugins.module_utils._ib_adapter import probe
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.context import Context
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ib_adapter import planner

from tests.standins import cards
from tests.support.sysfs import NO_CABLE, Tree

MANAGEMENT = "192.0.2.7"
ETHERNET = NO_CABLE | {"link_layer": "Ethernet"}
UNIT = {"exists": False, "enabled": None, "needs_reload": False}


class Machine(Tree):
    def __init__(self, root, monkeypatch):
        super().__init__(root / "host")
        self.tools, self.cards, self.boot_id = root / "tools", [], "first"
        monkeypatch.setenv("PATH", f"{self.tools}:{os.environ['PATH']}")
        self.netdev("eno1", self.pci("0000:01:00.0", "0x020000", "igb", vendor="0x8086"))
        self.manage_over("eno1")

    def manage_over(self, interface):
        self.path("/sos_commands/networking/ip_-o_addr").unlink(missing_ok=True)
        if interface:
            self.addresses(interface, f"{MANAGEMENT}/24")

    def card(self, bus, *kinds, most=0, **played):
        """A function for each port, whose device is mlx5_N and whose interface is ibN or ethN."""
        addresses = [f"0000:{bus}:00.{number}" for number in range(len(kinds))]
        types = {f"LINK_TYPE_P{number}": 1 + (kind == "eth") for number, kind in enumerate(kinds, 1)}
        self.play(cards.card(*addresses, **played | {"parameters": types | played.get("parameters", {})}))
        shown = {"board_id": self.cards[-1]["psid"], "fw_ver": self.cards[-1]["running"]}
        for address, kind in zip(addresses, kinds, strict=True):
            number = len(self.adapters)
            slot = self.pci(address, "0x020000" if kind == "eth" else "0x020700", sriov_totalvfs=most)
            adapter = self.adapter(f"mlx5_{number}", slot, sys_image_guid=f"0002:c903:0000:00{bus}", **shown)
            if kind == "eth":
                adapter.port(**ETHERNET)
                self.netdev(f"eth{number}", slot, carrier=0)
            else:
                adapter.port().interface(f"ib{number}")

    def play(self, card):
        self.cards.append(card)
        cards.install(self.tools, *self.cards)

    def function(self, of, number, guid=0, driver="mlx5_core"):
        """A virtual function, and its directory."""
        name = f"mlx5_{len(self.adapters)}"
        port = self.virtual_function(name, self.adapters[of], guid)
        directory = port.adapter.parent
        self.link(f"{self.adapters[of].parent}/virtfn{number}", directory)
        self.link(f"{directory}/driver", f"/sys/bus/pci/drivers/{driver}")
        port.interface(f"ibv{number}")
        return directory

    def run(self, *words):
        subprocess.run([self.tools / words[0], *words[1:]], check=True, stdout=subprocess.DEVNULL)

    def remember(self, **state):
        self.write("/var/lib/ibstack/ib_adapter/state.json", json.dumps({"format": 1, **state}))

    def plan(self, final=True, share=None, present=None, **variables):
        """With its refusals as one text."""
        inputs = Inputs("cn1", variables)
        settings = {"ib_common": inputs.common, "ib_adapter": planner.settings(inputs), "ofed": {"reboot_timeout": 9}}
        assert inputs.refusals == []
        facts, asked = collect(self.host(), None, MANAGEMENT), planner.request(settings).probe
        context = Context(
            "cn1", settings, facts, {"boot_id": self.boot_id, "systemd": True}, files=present or {},
            units={planner.UNIT: UNIT}, probe=asked and probe.probe(self.host(), facts, asked), share=share or {},
            final=final,
        )  # fmt: skip
        return planner.plan(context) | {"refusals": " ".join(context.refusals)}
