# SPDX-License-Identifier: GPL-3.0-or-later
"""Plan the ipoib role for a made-up host, through the real probe."""

from ansible_collections.ibstack.infiniband.plugins.module_utils._ipoib.files import STATE, Change
from ansible_collections.ibstack.infiniband.plugins.module_utils._ipoib.probe import probe
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.state import Stored
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.context import Context
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ipoib import planner

from tests.support.sysfs import Tree

DEBIAN = {"family": "debian", "distribution": "debian", "major": 12}
# Every feature at once, for a host with four ports.
EVERYTHING = [
    {"name": "ib0", "address": "10.1.0.7/16", "address6": "fd00:1::7/64", "mode": "connected",
     "routes": [{"to": "10.9.0.0/16", "via": "10.1.0.1"}, {"to": "fd00:9::/64", "via": "fd00:1::1", "metric": 7}]},
    {"name": "rail1", "pci": "0000:3c:00.0", "address": "10.1.1.7/16", "mtu": 4092},
    {"parent": "ib0", "pkey": 0x10, "dhcp": True},
    {"name": "bond0", "members": ["ib2", "ib3"], "primary": "ib3", "address": "10.2.0.7/24"},
]  # fmt: skip
# Driver: its backend, the units that run, and the files that show it.
MANAGERS = {
    "networkmanager": ("networkmanager", ["NetworkManager"], {}),
    "ifcfg-networkmanager": (
        "ifcfg",
        ["NetworkManager"],
        {"/usr/lib64/NetworkManager/1.40/libnm-settings-plugin-ifcfg-rh.so": ""},
    ),
    "network-scripts": ("ifcfg", ["network"], {}),
    "wicked": ("wicked", ["wicked"], {}),
    "networkd": ("networkd", ["systemd-networkd"], {}),
    "ifupdown": ("ifupdown", ["networking"], {"/sbin/ifquery": "", "/etc/network/interfaces": "source interfaces.d/*"}),
    "netplan-networkd": ("netplan", [], {"/usr/sbin/netplan": "", "/etc/netplan/01.yaml": "network: {version: 2}"}),
    "netplan-networkmanager": (
        "netplan",
        ["NetworkManager"],
        {"/usr/sbin/netplan": "", "/etc/netplan/01.yaml": "network: {renderer: NetworkManager}"},
    ),
}


def parse(interfaces, host="cn007", **variables):
    """The host's settings, and the refusals."""
    listed = {} if interfaces is None else {"ipoib_interfaces": interfaces}
    inputs = Inputs(host, listed | variables, {"ib_nodes": [host]})
    return {"ib_common": inputs.common, "ipoib": planner.settings(inputs)}, inputs.refusals


class Machine(Tree):
    """A host with `rails` ports, ib0 and so on, whose network `manager` runs. Other keywords go to each interface."""

    def __init__(self, root, manager="networkd", rails=1, system=DEBIAN, **interface):
        super().__init__(root)
        self.system = system
        self.ports = [self.adapter(f"mlx5_{n}").port().interface(f"ib{n}", **interface) for n in range(rails)]
        _backend, self.running, files = MANAGERS[manager] if manager else (None, [], {})
        for path, text in {"/sbin/ip": "", "/sbin/dhclient": "", "/bin/networkctl": "", **files}.items():
            self.write(path, text)
        for unit in self.running:
            self.write(f"/etc/systemd/system/multi-user.target.wants/{unit}.service", "")

    def plan(self, interfaces, final=True, seen=None, packages=None, **variables):
        """The plan, with `refusals` as one text. `seen` replaces what only a running host could tell the probe."""
        settings, refusals = parse(interfaces, **variables)
        assert not refusals
        facts = self.facts()
        found = probe(self.host(), facts, planner.request(settings).probe)
        if found:
            found["units"]["active"] = self.running
            found.update(seen or {})
        context = Context("cn007", settings, facts, self.system, packages or {}, probe=found, final=final)
        return planner.plan(context) | {"refusals": "\n".join(context.refusals)}

    def save(self, plan):
        """Make the plan's changes to files and record it as applied. The links stay as they are."""
        assert not plan["refusals"]
        for each in plan["change"]["files"]:
            Change(each | {"path": str(self.path(each["path"]))}).make()
        records = plan["change"]["records"]
        Stored(str(self.path(STATE.path)), dict).write({"links": records, "applied": records})


def written(plan):
    return {each["path"]: each["content"] for each in plan["change"]["files"]}
