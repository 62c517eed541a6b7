# SPDX-License-Identifier: GPL-3.0-or-later
"""The mpss role's variables and plans, on made-up hosts read by the real probe."""

import json

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._mpss import catalog, micctrl, state
from ansible_collections.ibstack.infiniband.plugins.module_utils._mpss.probe import probe
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.context import Context
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.variables import settings_of
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._mpss import planner

from tests.support import stack_trees as stacks
from tests.support.plans import commands, views
from tests.support.sysfs import Tree

KERNEL = "3.10.0-693.el7.x86_64"
MEDIA = {"mpss_source": "/srv/mpss-3.8.6-linux.tar", "mpss_checksum": "sha256:" + "ab" * 32}
OFED = {"compat-rdma": "4.8-1", "ofed-scripts": "4.8-1"}
MPSS = {"ofed-scripts": "4.8-1", "mpss-daemon": "3.8.6-1", f"ofed-driver-{KERNEL}": "3.8.6-1", "dapl": "2.1.9-1"}
SYSTEM = {"family": "redhat", "distribution": "rhel", "version": "7.4", "name": "RHEL 7.4", "architecture": "x86_64"}
ACTIVE = {"exists": True, "active": "active", "needs_reload": False}


def settings(variables, group="ib_xeon_phi"):
    found = settings_of(Inputs("phi1", variables, {group: ["phi1"]}))
    return found["settings"], found["refusals"].get("mpss", [])


class Phi:
    def __init__(self, directory):
        self.tree = Tree(directory)
        self.tree.write("/proc/sys/kernel/osrelease", KERNEL)
        self.card = self.tree.pci("0000:83:00.0", "0x0b4000", None, vendor="0x8086", device="0x2250")
        self.files, self.unit, self.seen, self.system = {}, ACTIVE, {}, SYSTEM
        self.units = {}
        self.has(OFED, "updates/ib_core.ko")

    def has(self, packages, *modules):
        self.packages = {name: [version] for name, version in packages.items()}
        stacks.packages(self.tree, packages)
        stacks.kernel(self.tree, {path: {} for path in modules}, KERNEL)

    def plan(self, final=True, **variables):
        parsed, refusals = settings(MEDIA | variables)
        assert refusals == []
        system = self.system | {"kernel": KERNEL, "systemd": True, "package_manager": "yum"}
        facts, request = self.tree.facts(), planner.request(parsed)
        # The bystanders come from rpm, which is not asked about a made-up host.
        offline = {"system": system | {"family": "debian"}, "packages": self.packages}
        seen = probe(self.tree.host(), facts | offline, request.probe) | self.seen
        units = dict.fromkeys(request.units, self.unit) | self.units
        context = Context("phi1", parsed, facts, system, self.packages, self.files, units, seen, final=final)
        found = planner.plan(context)
        if found:
            enabled = commands(found, "enable")
            found |= views(found) | {"enable": enabled and [*enabled[0][:-1], *(argv[-1] for argv in enabled)]}
            found |= {"reload": bool(commands(found, "daemon-reload")), "ssh_key": bool(commands(found, "ssh-keygen"))}
        return found | {"refusals": context.refusals}

    def remember(self, **changes):
        self.tree.write(state.FILE, json.dumps(json.loads(self.tree.path(state.FILE).read_text()) | changes))

    def converge(self):
        first = self.plan()
        self.has(MPSS, "updates/ib_core.ko", "updates/ibscif.ko", "extra/mic.ko")
        record = {"format": 1, "identity": first["install"]["identity"], "packages": self.packages}
        self.tree.write(state.FILE, json.dumps(record))
        self.tree.coprocessor()
        self.tree.write("/etc/mpss/mic0.conf", "")
        self.tree.write("/root/.ssh/id_rsa", "")
        self.files = {each["path"]: {"content": each["content"], "mode": each["mode"]} for each in first["write"]}
        self.seen = {"enabled": dict.fromkeys(catalog.SERVICES, True)}
        return self


@pytest.fixture
def phi(tmp_path):
    return Phi(tmp_path)


def test_other_hosts_are_not_even_probed():
    parsed, refusals = settings(MEDIA | {"mpss_ofed": "nonsense"}, "ib_nodes")
    assert (refusals, planner.request(parsed).probe, planner.plan(Context("phi1", parsed))) == ([], None, {})


def test_values_as_people_type_them():
    clean = MEDIA | {"mpss_ofed": True, "mpss_micctrl": [["--network=default"]], "mpss_exclude": ["a*", "b"]}
    typed = {"mpss_source": " /srv/mpss-3.8.6-linux.tar", "mpss_checksum": "AB" * 32, "mpss_ofed": "Yes"}
    typed |= {"mpss_micctrl": "micctrl  --network=default", "mpss_exclude": "a*, b", "mpss_boot_timeout": "300"}
    assert settings(typed) == settings(clean)


@pytest.mark.parametrize(
    ("variable", "value", "reason"),
    [
        ("mpss_checksum", None, "mpss_source needs one"),
        ("mpss_checksum", "md5:abc", "not a SHA-256"),
        ("mpss_source", "scp://host/mpss.tar", "not a URL"),
        ("mpss_ofed", "maybe", "auto, true or false"),
        ("mpss_exclude", "mpss-*", "mpss-daemon"),
        ("mpss_micctrl", ["reboot"], "no option"),
        ("mpss_micctrl", ["--useradd='bob"], "cannot be read"),
    ],
)
def test_bad_input(variable, value, reason):
    (refusal,) = settings(MEDIA | {variable: value})[1]
    assert variable in refusal
    assert reason in refusal


@pytest.mark.parametrize(
    ("version", "kernel", "fits"),
    [("3.2.3", "2.6.32-431.el6", True), ("3.2.3", KERNEL, False), ("3.3", KERNEL, True), ("4.4.1", KERNEL, False)],
)
def test_which_release_serves_which_kernel(phi, version, kernel, fits):
    assert (phi.plan(mpss_source=f"/srv/mpss-{version}-linux.tar", ib_kernel=kernel)["refusals"] == []) is fits


@pytest.mark.parametrize(
    ("name", "found"),
    [
        (f"mpss-modules-dev-{KERNEL}", ("mpss-modules", KERNEL)),
        ("ofed-driver-3.0.101-63-default-devel", ("ofed-driver", "3.0.101-63-default")),
        ("mpss-modules-headers-dev", (None, None)),
    ],
)
def test_module_packages_are_known_by_name(name, found):
    assert catalog.per_kernel(name) == found


def test_a_host_without_a_card_or_of_another_family(phi):
    phi.tree.write(f"{phi.card}/device", "0x2260")
    assert "need MPSS 4" in phi.plan()["refusals"][0]
    phi.tree.write(f"{phi.card}/device", "0x1572")
    assert "no Xeon Phi" in phi.plan()["refusals"][0]
    assert phi.plan(ib_activate=False)["refusals"] == []
    phi.system = SYSTEM | {"family": "debian"}
    assert "runs on RHEL and SUSE" in phi.plan(ib_activate=False)["refusals"][0]


def test_the_ofed_parts_go_on_ofed_alone(phi):
    assert phi.plan()["steps"][:2] == [
        "remove compat-rdma",
        f"install mpss-3.8.6-linux.tar for kernel {KERNEL}, with its OFED parts",
    ]
    phi.has(OFED, "updates/ib_core.ko", "updates/ibscif.ko")
    assert phi.plan()["install"]["ofed"] is False
    phi.has({"rdma-core": "22-1", "dapl": "2.0.34-1"}, "kernel/ib_core.ko")
    inbox = phi.plan()
    assert (inbox["install"]["ofed"], inbox["enable"][2:]) == (False, ["mpss.service"])
    assert "without its OFED parts" in inbox["notices"][0]
    assert "go on OpenFabrics OFED" in phi.plan(mpss_ofed=True)["refusals"][0]
    assert phi.plan(final=False, ofed_stack="ofed")["install"]["ofed"] is True


def test_an_image_gets_nothing_live(phi):
    found = phi.plan(ib_activate=False)
    assert (found["start"], found["reload"], found["ssh_key"], found["enable"][1]) == (None, False, False, "--root=/")


def test_a_converged_host_has_no_steps_with_the_media_or_without(phi):
    assert "no MPSS for kernel" in phi.plan(mpss_source=None)["refusals"][0]
    assert phi.converge().plan()["steps"] == phi.plan(mpss_source=None)["steps"] == []


@pytest.mark.parametrize("change", [{"dapl": "2.1.10-1"}, {"kernel-ib": "1.5-1"}])
def test_a_conflicting_package_that_comes_back_is_removed_again(phi, change):
    phi.converge().has(MPSS | change, "updates/ib_core.ko", "updates/ibscif.ko", "extra/mic.ko")
    assert phi.plan()["steps"][0] == f"remove {next(iter(change))}"


def test_a_new_kernel_gets_modules(phi):
    stacks.kernel(phi.converge().tree, {"kernel/ib_core.ko": {}}, "3.10.0-1160.el7.x86_64")
    assert phi.plan()["install"]["kernel"] == "3.10.0-1160.el7.x86_64"


def test_the_cards_are_not_restarted_under_a_program(phi):
    configure = {"mpss_micctrl": ["--network=default"], "ib_reboot": True}
    assert phi.converge().plan(**configure)["start"]["step"] == "restart"
    phi.tree.write("/dev/mic/scif", "")
    for pid, name in ((5, "mpxyd"), (9, "solver")):
        phi.tree.files(f"/proc/{pid}/fd", {"../comm": name})
        phi.tree.path(f"/proc/{pid}/fd/4").symlink_to("/dev/mic/scif")
    found = phi.plan(**configure)
    assert (found["steps"], found["reboot"]) == (
        [],
        ["the cards must restart, but process solver (9) is using a Xeon Phi"],
    )


@pytest.mark.parametrize(("reboot", "steps"), [(False, []), (True, ["reboot"])])
def test_the_services_wait_for_the_new_core(phi, reboot, steps):
    phi.converge().unit = ACTIVE | {"active": "inactive"}
    assert phi.plan()["start"]["step"] == "start"
    phi.tree.write("/proc/modules", "ib_core 1 0 - Live 0x0")
    found = phi.plan(ib_reboot=reboot)
    assert (found["steps"], len(found["reboot"])) == (steps, 1)


@pytest.mark.parametrize(("peer", "held"), [("01011FAC:0016 01", 1), ("01011FAC:0016 06", 0), ("01011FAC:0321 01", 0)])
def test_the_cards_are_not_restarted_under_a_native_job(phi, peer, held):
    phi.converge().tree.write("/etc/mpss/mic0.conf", "Network class=StaticPair micip=172.31.1.1 hostip=172.31.1.254")
    phi.tree.write("/proc/net/tcp", f"  sl\n   0: FE011FAC:C001 {peer} 0\n   1: 0100000A:C002 0200000A:0016 01 0\n")
    found = phi.plan(mpss_micctrl=["--network=default"])
    assert found["reboot"] == ["the cards must restart, but an ssh session is open on mic0"] * held
    assert (found["start"] is None) == held


@pytest.mark.parametrize(("unit", "process"), [("activating", "sh"), ("inactive", "mpssd")])
def test_mpssd_is_stopped_for_a_new_command(phi, unit, process):
    phi.converge().unit = ACTIVE | {"active": unit}
    phi.tree.write("/proc/7/comm", process)
    assert phi.plan()["start"]["step"] == "start"
    assert phi.plan(mpss_micctrl=["--network=default"])["start"]["step"] == "restart"


def test_dropping_the_last_command_restarts_nothing(phi):
    phi.converge().remember(micctrl=[["--addbridge=br0"], ["--network=default"]])
    assert phi.plan(mpss_micctrl=["--addbridge=br0"])["steps"] == []


def test_the_cards_restart_for_a_new_key_unless_ofed_mic_works_without_it(phi):
    phi.converge().tree.path("/root/.ssh/id_rsa").rename(phi.tree.path("/root/.ssh/id_ed25519"))
    assert phi.plan()["steps"] == []
    phi.units = {"ofed-mic.service": ACTIVE | {"active": "failed"}}
    found = phi.plan()
    assert (found["ssh_key"], found["start"]["step"]) == (True, "restart")
    public = f"ssh-rsa AAAA {micctrl.KEY_COMMENT}"
    phi.tree.files("/root/.ssh", {"id_rsa": "", "id_rsa.pub": public})
    assert phi.plan()["start"]["step"] == "restart"
    phi.remember(ssh_key=public)
    assert phi.plan()["start"]["step"] == "start"


def test_relative_paths_start_in_the_current_directory(phi, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    phi.tree.files("/", {"mpss.tar": "", "site.asc": ""})
    found = phi.plan(mpss_source="mpss.tar", mpss_gpg_keys="site.asc")
    assert (found["stage"][0]["source"], found["gpg_keys"]) == (f"{tmp_path}/mpss.tar", [f"{tmp_path}/site.asc"])
