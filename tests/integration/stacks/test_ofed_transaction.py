# SPDX-License-Identifier: GPL-3.0-or-later
"""The transaction on a host, through the real package managers. No controller runs, which halves the time."""

import json
import os

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._ofed.orders import DEFAULTS
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ofed import settings, switch

from tests.standins import distribution, drivers, media
from tests.standins.packages import Package
from tests.standins.platforms import platform
from tests.support import cache
from tests.support.containers import REPOSITORY, Container, image
from tests.support.stacks import add_running_kernel, assert_stack, packages, variables

pytestmark = pytest.mark.long

OLD, NEW = "5.8-5.1.1.2", "24.10-1.1.4.0"
HOME = "/var/lib/ibstack/ofed"
DRIVER = """
import json, sys
sys.path.insert(0, "/mnt/plugins")
from module_utils._ofed import job, transaction, trial
from module_utils._stack import state
from module_utils._system import errors
orders = dict(json.load(sys.stdin), serial=(state.read()["installed"] or {}).get("serial"))
work = job.Job(orders, orders["build"], orders["build_checksum"])
try:
    if sys.argv[1] == "restore":
        trial.undo(work)
    else:
        for step in ("survey", "prepare", "install"):
            getattr(transaction.Transaction(work), step)()
    print(*work.notices)
except errors.Failure as error:
    sys.exit(str(error))
"""
PACKAGES = """
import sys
sys.path.insert(0, "/mnt/plugins")
from module_utils._pkg import distribution, rpm
from module_utils._system.shell import Shell
"""
# As a power cut would: the transaction, the installer and the package manager die in the middle of a package.
KILL = """p=$PPID; all=
while [ $p -gt 1 ]; do all="$p $all"; p=$(sed -n 's/^PPid:\\s*//p' /proc/$p/status); done
rm /etc/standin/post-install; kill -9 $all"""


class Node:
    """A container that sees the plugins, the media and a directory of the test's."""

    def __init__(self, system, shared):
        self.system, self.kernel = system, platform(system).kernel
        directories = {REPOSITORY / "plugins": "/mnt/plugins:ro", cache.ROOT: f"{cache.ROOT}:ro", shared: shared}
        tag = image(system, install="dkms") if system.startswith("debian") else system
        self.box = Container.start(
            "node", tag, [f"--volume={source}:{target}" for source, target in directories.items()]
        )

    def shell(self, command):
        return self.box.run(command).stdout

    def packages(self):
        return packages(self.shell)

    def add(self, *contents):
        kind = platform(self.system).kind
        paths = [str(media.cached_package(kind, package)) for package in contents]
        self.box.run(["dpkg" if kind == "deb" else "rpm", "-i", *paths])

    def attempt(self, *choice, step="install", build=None, manager=False, **more):
        given = variables(self.system, *choice, **more)
        inputs = Inputs("node", given, {"ib_nodes": ["node"]})
        want = settings.read(inputs)
        assert inputs.refusals == []
        options = dict(DEFAULTS)
        options.update({name: want[name] for name in (*switch.PASSED_ON, "stack", "source", "gpg_keys")})
        options.update(kernel=given["ib_kernel"], activate=False, build=build and str(build), subnet_manager=manager)
        options["build_checksum"] = build and media.checksum(build)
        return self.box.run(["python3", "-c", DRIVER, step], check=False, stdin=json.dumps(options))

    def install(self, *choice, **more):
        done = self.attempt(*choice, **more)
        assert done.returncode == 0, done.stderr
        assert_stack(self.shell, choice[0], more.get("ib_kernel", self.kernel), *choice[1:2])
        return done.stdout

    def names(self):
        return {line.split()[0] for line in self.packages()}


@pytest.fixture
def start(tmp_path):
    nodes = []

    def starter(system):
        nodes.append(Node(system, tmp_path))
        return nodes[-1]

    yield starter
    for node in nodes:
        node.box.stop()


@pytest.mark.parametrize("system", ["debian12", "el9"])
def test_bad_media_are_refused_before_any_change(start, system, tmp_path):
    node, stranger = start(system), [str(media.other_key())]
    renamed = tmp_path / "drivers.tgz"
    renamed.write_bytes(media.mlnx_ofed("el7", OLD).tgz.read_bytes())
    before = node.packages()
    for words, more in [
        ("Bad checksum", {"ofed_checksum": "0" * 64}),
        ("are for rhel7.4", {"ofed_source": str(renamed), "ofed_checksum": media.checksum(renamed)}),
        ("Bad signature", {"ofed_gpg_keys": stranger}),
        ("Too little disk", {"ofed_free_space": 10**9}),
        ("Kernel 9.9 is not installed", {"ib_kernel": "9.9"}),
    ]:
        assert words in node.attempt("mlnx_ofed", OLD, **more).stderr
    with media.serve(node.box.gateway) as url:
        for words, more in [
            ("it has 2.9.1-018000", {"ofed_version": "2.10"}),
            ("Bad signature", {"ofed_gpg_keys": stranger}),
            ("Cannot read", {"ofed_repository": url(media.doca(system).repository.parent)}),
        ]:
            served = {"ofed_repository": url(media.doca(system).repository), **more}
            assert words in node.attempt("doca", None, "repository", **served).stderr
    assert node.packages() == before
    assert media.calls(node.box) == []


def test_debian_bystanders_and_the_rollback_to_inbox(start):
    node = start("debian12")
    node.shell("apt-get -qy install rdma-core opensm openmpi-bin qemu-system-x86; echo '#mine' >>/etc/default/opensm")
    before = set(node.packages())
    assert "removed too: openmpi-bin, qemu-system-x86." in node.attempt("mlnx_ofed", OLD).stderr
    consent = {"ofed_remove_bystanders": True, "ofed_keep_packages": "qemu-system-x86"}
    node.install("mlnx_ofed", OLD, ofed_kernel_modules="rebuild", **consent)
    assert {line.split()[0] for line in node.packages()} & {"openmpi-bin", "qemu-system-x86"} == {"qemu-system-x86"}

    idle = node.box.run(f"{HOME}/restore", check=False)
    assert (idle.returncode, "nothing was restored" in idle.stdout) == (4, True)
    node.shell(f"mv /srv/pool /srv/away; {HOME}/restore --force; apt-get check")
    assert before <= set(node.packages())
    assert not [line for line in node.packages() if "mlnx" in line or "OFED" in line]
    assert node.box.read("/etc/default/opensm").endswith("#mine\n")


@pytest.mark.parametrize("system", ["el9", "debian12"])
def test_an_upgrade_that_leaves_no_modules_or_is_killed(start, system):
    node = start(system)
    node.install("mlnx_ofed", OLD)
    node.shell("echo SRP_LOAD=yes >>/etc/infiniband/openib.conf")
    before = node.packages()

    media.hook(node.box, "mlnxofedinstall.end", media.DROP_MODULES)
    said = node.attempt("mlnx_ofed", NEW).stderr
    assert said.startswith("The install left no working modules")
    assert f"Restored what was there before: MLNX_OFED {OLD}" in said
    assert node.packages() == before
    assert_stack(node.shell, "mlnx_ofed", node.kernel, OLD)
    media.hook(node.box, "mlnxofedinstall.end", None)

    media.hook(node.box, "post-install", KILL)
    assert node.attempt("mlnx_ofed", NEW).returncode == 137
    node.install("mlnx_ofed", NEW)
    assert node.box.read("/etc/infiniband/openib.conf").endswith("SRP_LOAD=yes\n")
    node.shell(f"{HOME}/restore --force")
    assert node.packages() == before
    assert [line for line in before if line.startswith("mlnx-fw-updater")]
    assert not [call for call in media.calls(node.box) if "flash" in call]


def test_a_rollback_leaves_alone_what_needs_the_stack_through_libpcap(start):
    node = start("el9")
    node.install("inbox")
    node.add(
        Package("libpcap", "1.10.0-4", {}, ["libibverbs.so.1()(64bit)"]),
        Package("iptables-libs", "1.8.10-2", {}, ["libpcap"]),
        Package("openssh-server", "8.7p1-38", {}, ["iptables-libs"], preun="touch /erased"),
    )
    media.hook(node.box, "mlnxofedinstall.end", media.DROP_MODULES)
    assert "Restored what was there before" in node.attempt("mlnx_ofed", OLD).stderr
    assert not node.box.exists("/erased")
    assert "openssh-server" not in node.shell(f"ls {HOME}/way-back")
    assert_stack(node.shell, "inbox", node.kernel)


def test_a_kept_package_that_the_vendors_script_removes_is_put_back(start):
    node = start("el9")
    node.install("inbox")
    node.add(Package("scsi-target-utils", "1.0.55-4", {}, ["libibverbs.so.1()(64bit)"]))
    media.hook(node.box, "mlnxofedinstall.removed", "rpm --erase --nodeps scsi-target-utils")
    node.install("mlnx_ofed", OLD, ofed_keep_packages="scsi-target-utils")
    assert "scsi-target-utils 1.0.55-4" in node.packages()


def test_debian_sets_nothing_vital_aside_and_a_rollback_purges_nothing_kept(start):
    node = start("debian12")
    node.install("inbox")
    node.add(
        Package("libpcap-standin", "1.10.4-4", {}, ["libibverbs1"], postun='[ "$1" != purge ] || touch /purged'),
        Package("network-manager", "1.46.0-1", {}, ["libpcap-standin"]),
    )
    assert "cannot do without network-manager," in node.attempt("mlnx_ofed", OLD, ofed_remove_bystanders=True).stderr
    assert media.calls(node.box) == []

    node.shell("dpkg --purge network-manager")
    node.install("mlnx_ofed", OLD, ofed_kernel_modules="rebuild")
    node.shell(f"{HOME}/restore --force; dpkg -s libpcap-standin")
    assert not node.box.exists("/purged")


@pytest.mark.parametrize("system", ["debian12", "el9", "sles15"])
def test_a_host_without_its_repositories_is_refused_before_the_removal(start, system):
    node = start(system)
    pool = "/srv/pool" if system == "debian12" else "/srv/distribution"
    repository = {"ofed_repository": str(media.mlnx_ofed(system, OLD).repository)}

    def refused(*choice, **more):
        before = node.packages()
        node.shell(f"mv {pool} /srv/away")
        said = node.attempt(*choice, **more).stderr
        assert said.startswith("The host's repositories lack"), said + node.shell("tail -40 /var/log/ibstack/ofed.log")
        assert all(line.startswith("linux-headers") for line in set(node.packages()) ^ set(before))
        node.shell(f"mv /srv/away {pool}; ! command -v apt-get || apt-get -q update")

    refused("mlnx_ofed", OLD, "repository", **repository)
    node.install("mlnx_ofed", OLD, "repository", **repository)
    refused("inbox")
    node.install("inbox")


def test_a_second_change_before_the_reboot_keeps_the_rollback_to_the_stack_that_runs(start):
    node = start("el9")
    node.install("inbox")
    before = set(node.packages())
    node.install("mlnx_ofed", OLD)
    # As on a live host: the change is on trial until its reboot.
    record = json.loads(node.box.read(f"{HOME}/state.json"))
    due = {
        "boot_id": node.box.read("/proc/sys/kernel/random/boot_id").strip(),
        "reasons": ["a job"],
        "may_reload": True,
    }
    node.box.write(f"{HOME}/state.json", json.dumps({**record, "trial": True, "reboot": due}))

    node.install("mlnx_ofed", NEW)
    node.shell(f"{HOME}/restore --force")
    assert before <= set(node.packages())
    assert_stack(node.shell, "inbox", node.kernel)


@pytest.mark.parametrize(
    ("system", "choice", "event"),
    [
        ("el9", ("mlnx_ofed", OLD), "mlnx_add_kernel_support.sh.start"),
        ("el9", ("doca", "2.9.1", "package"), "doca-kernel-support.start"),
        ("el7", ("ofed", "4.8-2"), "install.pl-build.start"),
    ],
    ids=["mlnx_ofed", "doca", "ofed"],
)
def test_a_host_that_is_handed_a_build_does_not_build(start, tmp_path, system, choice, event):
    builder, other = start(system), start(system)
    kernel = platform(system).next_kernel
    for node in (builder, other):
        node.shell(f"yum -qy install kernel-{kernel} kernel-devel-{kernel}")
        media.hook(node.box, event, "touch /built")
    builder.install(*choice, ib_kernel=kernel)
    builder.shell(f"cp {HOME}/build.tar {tmp_path}")
    other.install(*choice, ib_kernel=kernel, build=tmp_path / "build.tar")
    assert (builder.box.exists("/built"), other.box.exists("/built")) == (True, False)


@pytest.mark.parametrize(("system", "stack", "version"), [("sles15", "mlnx_ofed", OLD), ("debian12", "doca", "2.9.1")])
def test_from_a_repository_over_http_and_back_to_inbox(start, system, stack, version):
    node = start(system)
    with media.serve(node.box.gateway) as url:
        node.install(
            stack, version, "repository", ofed_repository=url(getattr(media, stack)(system, version).repository)
        )
    node.install("inbox")
    assert [call for call in media.calls(node.box) if not call.startswith("dkms-build")] == ["ofed_uninstall.sh"]


def test_dkms_media_on_a_host_that_awaits_its_reboot(start):
    node, conf = start("debian12"), "/etc/modprobe.d/mlnx.conf"
    assert "as in a chroot" in node.attempt("mlnx_ofed", OLD, ofed_kernel_modules="dkms").stderr
    add_running_kernel(node.box)
    node.add(Package("libsimdjson14", "3.0.1-1"), Package("indexer", "1-1", {}, ["libsimdjson14"]))
    assert "removed too: indexer, libsimdjson14." in node.attempt("mlnx_ofed", OLD).stderr
    assert media.calls(node.box) == []

    keep = {"ofed_keep_packages": "libsimdjson14", "ofed_storage": "iser"}
    node.install("mlnx_ofed", OLD, **keep)
    assert {"indexer", "libsimdjson14", "iser-dkms"} <= node.names()
    for kernel in (node.kernel, os.uname().release):
        assert "/updates/dkms/" in node.shell(f"modinfo -k {kernel} -n ib_iser")

    node.shell(f"echo 'options mlx5_core num_of_groups=4' >>{conf}")
    media.hook(node.box, "dkms-build", f'[ $1 = {OLD} ] || {{ echo "main.c:7: no such member"; exit 2; }}')
    said = node.attempt("mlnx_ofed", NEW, **keep).stderr
    for words in ("main.c:7: no such member", "kept in /var/log/ibstack/ofed-failed", "Restored what was there"):
        assert words in said
    assert "no such member" in node.shell("cat /var/log/ibstack/ofed-failed/*.logs/*.make.log")
    assert_stack(node.shell, "mlnx_ofed", node.kernel, OLD)

    media.hook(node.box, "dkms-build", None)
    node.install("doca", "2.9.1", "package")
    assert node.box.read(conf).endswith("num_of_groups=4\n")
    assert f"Edits to {conf} were not carried over" in node.install("inbox")


def test_kmods_serve_an_errata_kernel_and_bring_no_kernel_of_their_own(start):
    node, system = start("el9"), platform("el9")
    errata = drivers.errata(system.kernel)
    repository = {"ofed_repository": str(media.mlnx_ofed("el9", OLD).repository)}
    node.shell(f"dnf -qy install kernel-{system.next_kernel}; rpm -e $(rpm -qa 'kernel*' | grep -F {system.kernel})")
    before = node.packages()
    said = node.attempt("mlnx_ofed", OLD, "repository", ib_kernel=system.next_kernel, **repository).stderr
    assert "kmods need another kernel's kernel(module_layout)" in said
    assert node.packages() == before

    node.shell("rpm -e $(rpm -qa 'kernel*')")
    node.add(*distribution.kernel_packages(system, errata))
    node.install("mlnx_ofed", OLD, ib_kernel=errata)
    assert node.names() & {"infiniband-diags", "opensm", "gcc"} == {"infiniband-diags"}
    node.install("mlnx_ofed", NEW, ib_kernel=errata, manager=True)
    assert "MLNX" in node.shell("rpm -q opensm")
    node.install("doca", "2.9.1", "package", ib_kernel=errata)
    assert not [call for call in media.calls(node.box) if "kernel" in call.split()[0]]


def test_doca_with_dkms_rpms_shares_its_core_and_asks_before_it_replaces_sos(start, tmp_path):
    builder, other = start("el9"), start("el9")
    choice = ("doca", "3.2.1", "package")
    builder.add(Package("sos", "4.7.0-1"))
    assert "removed too: sos." in builder.attempt(*choice, ofed_profile="all").stderr
    builder.install(*choice)
    builder.shell(f"cp {HOME}/build.tar {tmp_path}")
    done = other.attempt(*choice, ofed_profile="ufm", build=tmp_path / "build.tar")
    assert done.returncode == 0, done.stderr
    assert other.names() & {"doca-ufm", "doca-kernel", "opensm"} == {"doca-ufm", "doca-kernel"}
    assert not [call for call in media.calls(other.box) if call.startswith("dkms-build")]
    symvers = "/usr/src/ofa_kernel/default/Module.symvers"
    assert other.box.read(symvers) == builder.box.read(symvers) != ""


def test_a_noexec_tmp_and_a_solver_that_wants_a_kernel_change_nothing(start):
    node, system = start("el9"), platform("el9")
    needy = media.cached_package("rpm", Package("needy", "1-1", {}, [f"kernel-core-uname-r = {system.next_kernel}"]))
    for call in ("install", "install_files"):
        refused = node.box.run(["python3", "-c", f"{PACKAGES}rpm.Rpm('dnf', Shell('/log')).{call}(['{needy}'])"], False)
        assert "filtered out by exclude" in refused.stderr
    assert not node.box.exists(f"/boot/vmlinuz-{system.next_kernel}")
    # As a rolling upgrade asks for one.
    node.box.run(["python3", "-c", f"{PACKAGES}distribution.install('dnf', ['kernel-{system.next_kernel}'])"])

    node.shell("dnf -qy install rdma-core; mount -t tmpfs -o noexec none /var/tmp")
    said = node.attempt("doca", "2.9.1", "package", ib_kernel=system.next_kernel).stderr
    assert said.startswith("/var/tmp is mounted noexec")
    assert not node.box.exists(f"{HOME}/way-back")
