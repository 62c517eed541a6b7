"""Plan the role opensm for made-up hosts, and carry a plan out on their sysfs trees."""

import copy
import itertools
import json
import shutil

from ansible_collections.ibstack.infiniband.plugins.module_utils._opensm import configuration, installation
from ansible_collections.ibstack.infiniband.plugins.module_utils._opensm.probe import probe
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.context import Cluster, Context
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._opensm import planner

from tests.support.sysfs import NO_MANAGER, Tree

_serial = itertools.count(100)


class Refused(Exception):
    pass


def settings_of(host, variables, inventory, groups=None):
    inputs = Inputs(host, variables, inventory, groups)
    settings = {"ib_common": inputs.common, "opensm": planner.settings(inputs)}
    if inputs.refusals:
        raise Refused(f"{host}: " + " ".join(inputs.refusals))
    return settings


def bare_observation(*guids):
    """The least that `fleet` reads of a host with these ports."""
    ports = [
        {"number": number, "kind": "infiniband", "guid": guid, "physical_state": "LinkUp", "speed": "EDR"}
        for number, guid in enumerate(guids, 1)
    ]
    return {"facts": {"devices": [{"name": "mlx5_0", "ports": ports}]}, "probes": {}, "system": {}}


def shares_of(variables, inventory, ports):
    """`fleet` for hosts that are no more than their port GUIDs."""
    groups = {host: [] for host in ports}
    for group, members in inventory.items():
        for host in members:
            groups[host].append(group)
    settings = {host: settings_of(host, variables, inventory, groups[host]) for host in ports}
    observations = {host: bare_observation(*guids) for host, guids in ports.items()}
    cluster = Cluster(list(ports), list(ports), settings.__getitem__, observations.get, inventory)
    shares = planner.fleet(cluster)
    if any(cluster.refusals.values()):
        raise Refused(str(dict(cluster.refusals)))
    return shares


class Site:
    """Hosts cn1 to cn<count>, each with `rails` cabled ports and opensm installed on the managers."""

    def __init__(self, directory, count=3, managers=("cn1", "cn2"), rails=1, family="debian", **variables):
        self.trees = {f"cn{n}": Tree(directory / f"cn{n}", seed=n) for n in range(1, count + 1)}
        self.inventory = {"ib_nodes": list(self.trees), "ib_subnet_managers": list(managers)}
        self.variables, self.host_variables, self.family = variables, {}, family
        self.seen, self.build = [], {}
        for host, tree in self.trees.items():
            for rail in range(rails):
                tree.adapter(f"mlx5_{rail}").port(**NO_MANAGER).interface(f"ib{rail}")
            if host in managers:
                self.install(host)

    def install(self, host):
        self.trees[host].write(installation.PROGRAM, "", 0o755)
        if self.family == "debian":
            self.trees[host].write(installation.DEBIAN_PORTS, "# Ports to start on.\nPORTS=ALL", 0o644)

    def guid(self, host, rail=0):
        return f"0x{self.trees[host].adapters[rail].ports[0].guid:016x}"

    def set_port(self, host, rail=0, **files):
        self.trees[host].files(self.trees[host].adapters[rail].ports[0].directory, files)

    def read(self, host, path):
        return self.trees[host].host().read(path)

    def start_process(self, host, unit, arguments=None, environment=""):
        pid = next(_serial)
        if arguments is not None:
            self.trees[host].write(f"/proc/{pid}/cmdline", "\0".join(["opensm", *arguments.split(), ""]).encode())
            self.trees[host].write(f"/proc/{pid}/environ", environment.encode() + b"\0")
        self.trees[host].write(f"/proc/{pid}/stat", f"{pid} (opensm) S" + " 0" * 18 + " 77")
        self.trees[host].write(f"/proc/{pid}/cgroup", f"0::/system.slice/{unit}")

    def _observe(self, host, settings):
        tree = self.trees[host]
        facts = tree.facts()
        found = probe(tree.host(), facts, planner.request(settings).probe)
        if found and "build" in found:
            found["build"].update(self.build)
            found["managers"] = {port["guid"]: self.seen for device in facts["devices"] for port in device["ports"]}
        system = {"family": self.family, "systemd": True}
        return json.loads(json.dumps({"facts": facts, "probes": {"opensm": found}, "system": system}))

    def plan(self, limit=None, only=None, final=True):
        """`limit` is --limit. `only` is a slice: the inventory has no other host."""
        inventory = {group: [h for h in hosts if not only or h in only] for group, hosts in self.inventory.items()}
        hosts = sorted({host for members in inventory.values() for host in members})
        playing = [host for host in hosts if not limit or host in limit]
        settings = {
            host: settings_of(host, copy.deepcopy({**self.variables, **self.host_variables.get(host, {})}), inventory)
            for host in hosts
        }
        self.observations = {host: self._observe(host, settings[host]) for host in playing}
        self.settings = settings
        cluster = Cluster(hosts, playing, settings.__getitem__, self.observations.get, inventory)
        shares = json.loads(json.dumps(planner.fleet(cluster)))
        refusals = [f"{host}: {line}" for host in playing for line in cluster.refusals[host]]
        plans = {}
        for host in [] if refusals else playing:
            seen = self.observations[host]
            context = Context(host, settings[host], seen["facts"], seen["system"], final=final)
            context.probe, context.share = seen["probes"]["opensm"], shares.get(host)
            plans[host] = planner.plan(context)
            refusals += [f"{host}: {line}" for line in context.refusals]
        if refusals:
            raise Refused("\n".join(refusals))
        return plans

    def write(self, host, plan):
        """What ib_opensm_config does."""
        tree = self.trees[host]
        keys = self.variables.get("opensm_keys", {})
        for file in configuration.with_keys(tree.host(), plan["files"], keys, plan.get("main")):
            if file["content"] is None:
                tree.path(file["path"]).unlink()
            else:
                tree.write(file["path"], file["content"].encode(), int(file["mode"], 8))
        for path, target in plan["links"].items():
            tree.link(path, target) if target else tree.path(path).unlink()
        if plan["retire"]:
            tree.path(installation.STATE).unlink()
        elif "memory" in plan:
            tree.write(installation.STATE, json.dumps({**plan["memory"], "format": 1, "written": next(_serial)}))

    def edit_state(self, host, edit):
        state = json.loads(self.read(host, installation.STATE))
        edit(state)
        self.trees[host].write(installation.STATE, json.dumps(state))

    def reinstall(self, host):
        for directory in ("/proc", "/var/lib/ibstack", "/etc/opensm", "/etc/systemd"):
            shutil.rmtree(self.trees[host].path(directory))

    def on_fabric(self, host, priority, state="master"):
        """Let every port see a manager on that host."""
        found = {"guid": self.guid(host), "lid": 2, "priority": priority, "state": state}
        self.seen = [*self.seen, {**found, "description": f"{host} mlx5_0"}]

    def apply(self, **options):
        """Write the files, pretend that the managers came up, and return the plans."""
        plans = self.plan(**options)
        for host, plan in plans.items():
            if plan["configure"]:
                self.write(host, plan)
            if any("process" in one for one in plan["instances"]):
                self.edit_state(host, lambda state: state.update(pending={}))
            elif plan["instances"] or plan["retiring"]:
                shutil.rmtree(self.trees[host].path("/proc"), ignore_errors=True)
                for guid in plan["guids"]:
                    self.start_process(host, f"opensm@{guid}.service")
            if plan["instances"]:
                self.edit_state(host, lambda state: state.update(untried=[]))
            for rail in range(len(self.trees[host].adapters)):
                self.set_port(host, rail, state="4: ACTIVE")
        return plans
