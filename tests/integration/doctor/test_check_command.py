"""The installed ibstack-check, as a process on made-up hosts."""

import shutil
import subprocess
import tarfile

import pytest
from ansible_collections.ibstack.infiniband.plugins.filter.ib_diagnose import ib_diagnose
from ansible_collections.ibstack.infiniband.plugins.module_utils._facts.archive import opened
from ansible_collections.ibstack.infiniband.plugins.module_utils._ib_check import library, probe
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ib_check import program

from tests.support import cores
from tests.support.checked_host import CheckedHost
from tests.support.sysfs import NO_CABLE, NO_MANAGER, Tree, read_facts

PORT = "/sys/class/infiniband/mlx5_1/ports/1"
# A file system whose server never answers, in place of the adapter's counters.
DEAD = f'mount -i -t fuse -o fd=0,rootmode=100000,user_id=0,group_id=0 dead "$0{PORT}/counters/symbol_error"'
SAQUERY = '#!/bin/sh\necho "$*" >> /tmp/asked\nexit 1\n'


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    place = tmp_path_factory.mktemp("library") / "release"
    library.install(str(place), program.sources())
    return place


@pytest.fixture
def tree(tmp_path):
    made = Tree(tmp_path / "host")
    for name in ("mlx5_0", "mlx5_1"):
        made.adapter(name).port(counters={"link_downed": 7})
    return made


@pytest.fixture
def host(tree, compiled):
    return CheckedHost(tree, compiled=compiled, ib_health_expect={"ports": 2, "rate_gbps": 200})


def test_the_hosts_expectations_decide(host, tree):
    assert host.run().stdout.splitlines()[-1].startswith("0 errors, 0 warnings. 2 of 2 expected ports ACTIVE.")
    tree.files(PORT, NO_CABLE)
    done = host.run()
    assert done.returncode == 1
    assert done.stdout.startswith(
        "error link-down: mlx5_1 port 1: state DOWN, physical state Polling\n  The port hears"
    )
    assert host.errors("--no-expectations") == []


def test_each_caller_sees_a_flap_once_and_old_ones_never(host, tree):
    assert [host.errors(line) for line in ("", "--baseline nhc")] == [[], []]
    tree.write(f"{PORT}/counters/link_downed", 8)
    flap = ["link-errors-growing mlx5_1 port 1"]
    assert [host.errors(line) for line in ("", "", "--baseline nhc", "--baseline nhc")] == [flap, [], flap, []]


def test_a_cable_that_is_put_back_passes_at_once(host, tree):
    host.errors()
    tree.files(PORT, {"state": "1: DOWN", "phys_state": "2: Polling"})
    assert host.errors() == ["link-down mlx5_1 port 1"]
    tree.files(PORT, {"state": "4: ACTIVE", "phys_state": "5: LinkUp", "counters/link_downed": 8})
    assert host.errors() == []


def test_damaged_notes_of_the_last_run_are_only_read_again(host, tree):
    host.errors()
    for name in ("stack", "counters-command"):
        tree.write(f"/run/ibstack-check/{name}", b"(\x02")
    assert host.report()["since"] is None
    assert host.report()["since"] is not None


def test_a_change_of_the_packages_is_seen_at_once(host, tree):
    stanza = "Package: {}\nStatus: install ok installed\nVersion: 4.9-1\n"
    host.errors()
    tree.write("/var/lib/dpkg/status", "\n".join(map(stanza.format, ("mlnx-ofed-kernel-dkms", "compat-rdma"))))
    assert "two-stacks driver stack" in host.errors()
    tree.write("/var/lib/dpkg/status", "")
    assert host.errors() == []


def test_the_manager_is_asked_only_on_request(host, tree):
    for name in ("saquery", "sminfo"):
        tree.write(f"/usr/local/sbin/{name}", SAQUERY, 0o755)
    assert host.errors() == []
    assert not tree.path("/tmp/asked").exists()
    assert host.errors("--ask-manager") == ["no-subnet-manager mlx5_0 port 1", "no-subnet-manager mlx5_1 port 1"]


def test_a_dead_adapter_is_named_in_time(host):
    host.more = DEAD
    with open("/dev/fuse", "r+b", buffering=0) as silent:
        argv = host.argv("ibstack-check", "--timeout=3")
        done = subprocess.run(argv, stdin=silent, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 2
    assert done.stdout.startswith(f"Not checked: no answer from {PORT}/counters/symbol_error in 3 s. Read dmesg.")


def test_a_run_behind_a_stuck_one_reads_nothing_and_names_the_same_file(host, tree):
    tree.write("/run/ibstack-check/lock", f"{PORT}/state\0".encode())
    with tree.path("/run/ibstack-check/lock").open() as lock:
        subprocess.run(["flock", "0"], stdin=lock, check=True)
        report = host.report("--timeout 0.3")
    assert (report["status"], report["hung"], report["findings"]) == (2, f"{PORT}/state", [])
    assert host.errors() == []


def test_a_copy_gives_the_doctors_findings(host, tree):
    other = Tree(tree.path("/tmp/copy"), 2)
    other.adapter().port(**NO_MANAGER).interface(carrier=0)
    other.adapter("mlx5_1").port(rate="100 Gb/sec (4X EDR)")
    with tarfile.open(tree.path("/tmp/copy.tar.gz"), "w:gz") as archive:
        archive.add(other.root, "cn2")
    expected = ib_diagnose(other.facts(), {"ports": 2, "rate_gbps": 200})
    assert [each["id"] for each in expected] == ["no-subnet-manager", "link-slow"]
    for root in ("/tmp/copy", "/tmp/copy.tar.gz"):
        report = host.report(f"--root {root}")
        assert (report["status"], report["findings"]) == (1, expected)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--format xml", "--format is 'xml'. Write one of text, json, prometheus."),
        ("--fromat json", "--fromat not recognized"),
        ("/tmp", "Name a capture with --root"),
        ("--root /nowhere", "does not exist"),
        ("--root ''", "does not exist"),
        ("--root /tmp", "Not checked: there is no sysfs to read"),
        ("--root /dev/infiniband/umad0", "could not be unpacked"),
        ("--root /tmp --slurm", "about this host"),
        ("--timeout 0", "Give seconds"),
        ("--baseline ../x", "letters, digits"),
        ("--output /nowhere/ib.prom", "/nowhere/ib.prom: No such file"),
        ("--output /dev/null", "no regular file"),
        ("--slurm", "scontrol --all show node"),
    ],
)
def test_what_cannot_be_done_is_status_2(host, line, words):
    done = host.run(line)
    assert (done.returncode, words in done.stdout + done.stderr) == (2, True), done


def test_another_user_gets_a_verdict_and_is_told_that_no_counters_were_compared(host):
    host.errors()
    argv = host.argv("setpriv", "--reuid=65534", "ibstack-check")
    said = subprocess.run(argv, capture_output=True, text=True, check=True).stdout
    assert said.endswith("2 of 2 expected ports ACTIVE. No earlier counters to compare with.\n")


def test_a_lost_library_is_status_2(host, tree):
    shutil.rmtree(tree.path(probe.LIBRARIES))
    done = host.run()
    assert (done.returncode, "Run the role ib_check again" in done.stderr) == (2, True)


@pytest.mark.parametrize("version", ["3.6", pytest.param("3.13", marks=pytest.mark.long)])
def test_other_pythons(tree, version):
    host = CheckedHost(tree, cores.python(version).resolve(), ib_health_expect={"ports": 3})
    assert not list(
        tree.path(probe.LIBRARIES).glob(f"*/code.cpython-{version.replace('.', '')}")
    )  # As after an upgrade.
    assert [host.errors(), host.errors()] == [["adapter-absent host"]] * 2
    assert "ibstack_ports_expected 3\n" in host.run("--format prometheus").stdout
    with tarfile.open(tree.path("/tmp/copy.tar.gz"), "w:gz") as archive:
        archive.add(tree.path("/sys"), "sys")
    assert host.errors("--root /tmp/copy.tar.gz") == ["adapter-absent host"]


@pytest.mark.long
def test_public_captures_give_the_doctors_findings(host, tree, shared_data):
    for archive in sorted(shared_data.glob("sysfs/*.tar.gz")):
        shutil.copy(archive, tree.path("/tmp/capture"))
        with opened(str(archive)) as directory:
            expected = ib_diagnose(read_facts(directory))
        assert host.report("--root /tmp/capture --no-expectations")["findings"] == expected, archive
