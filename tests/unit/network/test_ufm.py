"""gv.cfg, and what the role ufm meets, refuses and does."""

import configparser
import json
from pathlib import Path

import pytest
from ansible.module_utils import basic
from ansible_collections.ibstack.infiniband.plugins.module_utils._ufm import gv
from ansible_collections.ibstack.infiniband.plugins.module_utils._ufm.probe import probe
from ansible_collections.ibstack.infiniband.plugins.modules import _ib_ufm
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.context import Cluster, Context
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.variables import settings_of
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ufm import planner, platforms
from hypothesis import given
from hypothesis import strategies as st

from tests.support.plans import commands, views
from tests.support.sysfs import Tree

SHIPPED = (Path(__file__).parents[2] / "standins/ufm_media/gv.cfg").read_text()
CONFIG = "/opt/ufm/files/conf/gv.cfg"
MEDIA = "/media/ufm-6.23.1-6.el9.x86_64.tgz"
SWITCH = {"guid": "0x00000000000000aa", "lid": 1, "priority": 15, "state": "master", "description": "sw1"}


@pytest.mark.parametrize(
    ("before", "setting", "after"),
    [
        ("[A]\n# k = 0\nk=1  ; why\n", ["a", "K", "2"], "[A]\n# k = 0\nk=2  ; why\n"),
        ("\ufeff[A]\r\nk =\r\n", ["A", "k", "2"], "\ufeff[A]\r\nk = 2\r\n"),
        ("[A]\r\nk = 1\r\n\r\n# B\r\n[B]", ["A", "j", "2"], "[A]\r\nk = 1\r\nj = 2\r\n\r\n# B\r\n[B]"),
        ("[A]\nk = 1\n[B]\nk = 1", ["B", "k", "\\1"], "[A]\nk = 1\n[B]\nk = \\1"),
        ("[A]\nk = a,\n  j = b\nl = 1\n", ["A", "k", "c"], "[A]\nk = c\nl = 1\n"),
        ("[Server]\nk = 1", [None, "fabric_interface", "ib1"], "[Server]\nk = 1\nfabric_interface = ib1\n"),
    ],
)
def test_an_edit_keeps_every_other_byte(before, setting, after):
    assert gv.edit(before, [setting]) == after


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["Server", "UFMAgent", "Telemetry"]),
            st.sampled_from(["fabric_interface", "history_enabled", "new_key"]),
            st.text("ab01=:/\\[]$,", max_size=8),
        ),
        max_size=5,
    ),
    st.sampled_from(["\n", "\r\n"]),
)
def test_pythons_own_parser_reads_what_was_set(settings, newline):
    def parsed(text):
        parser = configparser.RawConfigParser(inline_comment_prefixes=["#"])
        parser.read_string(text)
        return {(section, key): value for section in parser.sections() for key, value in parser.items(section)}

    before = SHIPPED.replace("\n", newline)
    after = gv.edit(before, settings)
    assert parsed(after) == parsed(before) | {(section, key): value for section, key, value in settings}
    assert after.count("#") == before.count("#")
    assert all(gv.edit(after, [last]) == after for last in settings[-1:])


class Server:
    """A RHEL 9 host that has all that UFM needs, until a test takes something away."""

    def __init__(self, directory, name="ufm1", **variables):
        self.name, self.tree = name, Tree(directory / name, seed=int(name[-1]))
        self.port = self.tree.adapter().port().interface("ib0", ["10.254.254.7/24"])
        self.tree.write("/etc/sudoers", "#includedir /etc/sudoers.d")
        self.tree.write("/etc/sudoers.d/README", "")
        self.tree.write("/etc/localtime", "")
        self.tree.path("/tmp").mkdir()
        self.tree.path("/tmp").chmod(0o1777)
        (directory / "site.lic").write_text("licence")
        self.variables = {"ufm_license": str(directory / "site.lic"), "ufm_disk_gb": 0, **variables}
        self.system = {"family": "redhat", "distribution": "rocky", "major": 9, "version": "9.4"}
        self.system |= {"architecture": "x86_64", "hostname": name}
        self.packages = {name: ["1"] for name in platforms.PACKAGES["el9"]}
        self.stack, self.units, self.found = {"kind": "doca", "version": "24.10"}, {}, {"unresolved": []}
        self.inventory = {"ib_ufm": [name]}

    def install(self, running=False):
        self.tree.write(CONFIG, SHIPPED.encode())
        self.tree.write("/opt/ufm/files/licenses/site.lic", b"licence")
        self.tree.write("/usr/lib/systemd/system/ufm-enterprise.service", "")
        if running:
            self.units = {"ufm-enterprise.service": {"active": "active", "enabled": "enabled"}}
            self.found["web"] = True
        return self

    def observe(self):
        read = settings_of(Inputs(self.name, self.variables, self.inventory))
        self.settings, self.refusals = read["settings"], [line for lines in read["refusals"].values() for line in lines]
        facts = self.tree.facts() | {"stack": {"installed": self.stack}}
        options = planner.request(self.settings).probe
        found = probe(self.tree.host(), facts | {"units": self.units, "system": self.system}, options) | self.found
        return json.loads(json.dumps({"facts": facts, "system": self.system, "probes": {"ufm": found}}))

    def plan(self, final=True, peer=None):
        servers = {one.name: one for one in filter(None, (self, peer))}
        seen = {name: one.observe() for name, one in servers.items()}
        cluster = Cluster(list(seen), list(seen), lambda name: servers[name].settings, seen.get, self.inventory)
        context = Context(self.name, self.settings, seen[self.name]["facts"], self.system, self.packages, final=final)
        context.units, context.probe = self.units, seen[self.name]["probes"]["ufm"]
        context.share = planner.fleet(cluster)[self.name]
        plan = planner.plan(context)
        plan |= {"firewall": commands(plan), "packages": views(plan)["packages"]}
        self.refusals += context.refusals
        return plan

    def failed(self, **options):
        self.plan(**options)
        return [line.rpartition("UFM check: ")[2].rstrip(").") for line in self.refusals]


def test_a_fit_host_gets_ufm(tmp_path):
    server = Server(tmp_path, ufm_source=MEDIA, ufm_fabric_interface="ib0")
    del server.packages["httpd"]
    assert server.plan()["steps"] == [
        "install httpd",
        "install UFM",
        "install the licence site.lic",
        "set fabric_interface in gv.cfg",
        "enable UFM",
        "start UFM",
        "wait for UFM",
    ]
    assert server.refusals == []
    plan = server.install(running=True).plan()
    assert (plan["steps"], plan["notices"]) == ([], ["UFM's web interface is at https://ufm1/ufm_web/"])


def spoil(server):
    server.system["major"] = 8
    server.stack = {"kind": "inbox", "version": None}
    server.found = {"managers": {f"0x{server.port.guid:016x}": [SWITCH]}}
    server.tree.write("/sys/fs/selinux/enforce", "1")
    server.tree.write("/etc/sudoers", "")
    server.tree.write(
        "/proc/net/tcp", "head\n0: 00000000:1F90 0:0 0A 0 0 0 0 0 41\n1: 00000000:01BB 0:0 0A 0 0 0 0 0 42"
    )
    for pid, program in ((41, "java"), (42, "httpd")):
        server.tree.write(f"/proc/{pid}/comm", program)
        server.tree.path(f"/proc/{pid}/fd").mkdir()
        server.tree.path(f"/proc/{pid}/fd/3").symlink_to(f"socket:[{pid}]")
    server.variables |= {"ufm_license": [], "ufm_disk_gb": 10**9}


def test_the_port_of_the_internal_web_server_must_be_free(tmp_path):
    server = Server(tmp_path, ufm_source=MEDIA)
    server.tree.write("/proc/net/tcp", "head\n0: 0100007F:1F40 0:0 0A 0 0 0 0 0 41")
    assert server.failed() == ["ports"]
    assert "tcp port 8000" in server.refusals[0]
    server.install().tree.write(CONFIG, SHIPPED.replace("8000", "8989"))
    assert server.failed() == []
    server.variables["ufm_config"] = {"Server": {"rest_port": 8000}}
    assert server.failed() == ["ports"]


@pytest.mark.parametrize("final", [True, False])
def test_every_fault_comes_in_one_list(tmp_path, final):
    server = Server(tmp_path, ufm_source=MEDIA, ipoib_interfaces=[{"name": "ib0"}])
    spoil(server)
    expected = "system stack names names selinux disk ports basics license interface other_manager"
    assert server.failed(final=final) == expected.split()
    assert 'tcp port 8080 is "held by java"' in server.refusals[6]
    server.variables["ufm_ignore_checks"] = expected
    assert server.failed() == []


def test_without_media_the_list_is_advice(tmp_path):
    server = Server(tmp_path)
    spoil(server)
    assert len([notice for notice in server.plan()["notices"] if notice.startswith("For UFM")]) == 9
    assert server.refusals == []


def test_an_installed_ufm_is_held_to_the_checks_of_ufmd_only(tmp_path):
    server = Server(tmp_path).install()
    spoil(server)
    server.found["license_states"] = ["Expired"]
    assert server.failed() == ["names", "names", "ports", "license", "other_manager"]


def test_the_interface_is_the_one_that_gv_cfg_names(tmp_path):
    server = Server(tmp_path).install()
    server.tree.write(CONFIG, SHIPPED.replace("= ib0", "= ib1"))
    assert server.failed() == ["interface"]
    assert "no such IPoIB interface, only ib0" in server.refusals[0]
    server.tree.adapter("mlx5_1").port().interface("ib1", ["fe80::1/64"])
    assert server.failed(final=False) == ["interface"]
    assert "Not valid IP address for fabric interface ib1" in server.refusals[0]
    server.variables["ipoib_interfaces"] = [{"name": "ib1", "address": "10.0.0.1/24"}]
    assert server.failed(final=False) == []
    assert server.failed() == ["interface"]


def test_selinux_and_the_firewall_are_weakened_only_when_told(tmp_path):
    server = Server(tmp_path, ufm_source=MEDIA)
    server.tree.write("/sys/fs/selinux/enforce", "1")
    server.tree.write("/etc/selinux/config", "SELINUX=enforcing")
    server.found["firewall"] = {"program": "firewalld", "closed": ["https"]}
    plan = server.plan()
    assert (plan["selinux"], plan["firewall"], len(server.refusals)) == (False, [], 1)
    server.variables |= {"ufm_disable_selinux": "yes", "ufm_open_firewall": "yes"}
    plan = server.plan()
    assert (plan["steps"], len(plan["reboot"]), server.refusals) == (["disable SELinux", "open the firewall"], 1, [])
    assert plan["firewall"][1] == ["firewall-cmd", "--permanent", "--add-service=https"]
    server.variables["ib_reboot"] = True
    assert server.plan()["steps"][:4] == ["disable SELinux", "reboot", "open the firewall", "install UFM"]


def test_a_running_ufm_restarts_only_with_consent(tmp_path):
    server = Server(tmp_path, ufm_config={"Telemetry": {"history_enabled": True}}).install(running=True)
    plan = server.plan()
    assert (plan["actions"], "ufm_allow_restart" in plan["notices"][0]) == (["configure"], True)
    server.variables = {"ufm_allow_restart": True}
    server.found["outdated"] = True
    assert server.plan()["actions"] == ["restart", "wait"]


def test_an_installation_that_was_cut_off_is_done_again(tmp_path):
    server = Server(tmp_path, ufm_source=MEDIA).install()
    server.tree.write("/var/lib/ibstack/ufm/state.json", '{"format": 1, "installing": true}')
    assert server.plan()["install"]


def test_an_ha_pair(tmp_path):
    one, two = (Server(tmp_path, name, ufm_ha_device="/dev/sdb").install() for name in ("ufm1", "ufm2"))
    for server in (one, two):
        server.inventory = {"ib_ufm": ["ufm1", "ufm2"]}
        server.tree.write("/dev/sdb", "")
        server.tree.write("/sys/class/block/sdb/size", "4096")
        server.packages |= {name: ["1"] for name in ("pacemaker", "corosync", "pcs", "drbd9x-utils")}
    assert (one.plan(peer=two)["steps"], one.refusals) == ([], [])
    two.tree.write("/sys/class/block/sdb/size", "2048")
    one.tree.write("/proc/mounts", "/dev/sdb /home xfs rw 0 0")
    one.found["unresolved"] = ["ufm2"]
    del one.packages["pcs"]
    assert one.failed(peer=two) == ["ha"] * 4
    assert all(map(str.__contains__, one.refusals, ("in use (/home)", '"ufm2"', '"pcs"', "has 1048576 bytes")))
    one.tree.write("/var/lib/ufm_ha/ha_state", "")
    assert one.failed(peer=two) == []


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"ufm_config": {"fabric_interface": "ib0"}}, "not a section"),
        ({"ufm_config": {"Server": {"a": "1\nb = 2"}}}, "(not shown): it holds a line break"),
        ({"ufm_config": {"Sever": {"a": 1}}}, "no section [Sever], only Server, UFMAgent, Telemetry"),
        ({"ufm_fabric_interface": "ib0; reboot"}, "not a plain name"),
        ({"ufm_management_interface": "eth7"}, "no such interface"),
        ({"ufm_license": "/nowhere.lic"}, "cannot be read on the controller"),
        ({"ufm_checksum": "md5:00"}, "not a SHA-256 checksum"),
        ({"ufm_ha_device": "/dev/sdb"}, "an HA pair is two hosts"),
    ],
)
def test_bad_input(tmp_path, variables, words):
    server = Server(tmp_path, **variables).install()
    server.plan()
    assert words in server.refusals[0]


def test_a_host_in_both_groups_is_refused():
    read = settings_of(Inputs("h", {}, {"ib_ufm": ["h"], "ib_subnet_managers": ["h"]}))
    assert "in ib_subnet_managers too" in read["refusals"]["ufm"][0]


def test_media_as_people_give_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ufm.tgz").touch()
    server = Server(tmp_path, ufm_source="ufm.tgz", ufm_checksum=f"{'ab' * 32}  ufm.tgz\n")
    media = server.plan()["media"]
    assert (media["source"], media["checksum"]) == (f"{tmp_path}/ufm.tgz", f"sha256:{'ab' * 32}")
    server.variables["ufm_remote_src"] = True
    assert server.plan()["media"]["source"] == "ufm.tgz"


def test_the_probe_compares_values_without_being_given_them(tmp_path):
    server = Server(tmp_path, ufm_config={"Server": {"password": "s3cr\xe9t"}}).install(running=True)
    plan = server.plan()
    assert plan["actions"] == ["configure"]
    assert "s3cr" not in json.dumps(planner.request(server.settings).probe)
    server.tree.write(CONFIG, gv.edit(SHIPPED, plan["config"]).encode())
    assert server.plan()["steps"] == []


def test_the_module_does_not_log_its_arguments(monkeypatch):
    logged = []
    arguments = {"steps": ["configure"], "settings": [["Server", "password", "s3cret"]], "_ansible_check_mode": True}
    monkeypatch.setattr(basic, "_load_params", lambda: arguments)
    monkeypatch.setattr(basic.AnsibleModule, "log", lambda self, msg, log_args=None: logged.append(msg))
    monkeypatch.setattr(basic.AnsibleModule, "exit_json", lambda self, **result: None)
    _ib_ufm.main()
    assert logged == []
