# SPDX-License-Identifier: GPL-3.0-or-later
"""The host side of the role ofed, as far as it needs no host."""

import io
import os
import subprocess
import tarfile

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._ofed import overlay, releases, removal, repository
from ansible_collections.ibstack.infiniband.plugins.module_utils._ofed.stacks import mlnx_media
from ansible_collections.ibstack.infiniband.plugins.module_utils._pkg import archive, deb, rpm_repack
from ansible_collections.ibstack.infiniband.plugins.module_utils._stack import risks
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.commands import run
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.errors import Failure
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.shell import Shell
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize(
    ("stack", "name", "found"),
    [
        (
            "mlnx_ofed",
            "MLNX_OFED_LINUX-24.10-0.7.0.0-ubuntu24.04-x86_64.tgz",
            ("24.10-0.7.0.0", "ubuntu24.04", "x86_64"),
        ),
        ("mlnx_ofed", "MLNX_OFED_LINUX-4.9-7.1.0.0-sles12sp3-ppc64le.iso", ("4.9-7.1.0.0", "sles12sp3", "ppc64le")),
        ("mlnx_ofed", "MLNX_OFED_LINUX-5.0-2.1.8.0-rhel7.9-ext.tgz", ("5.0-2.1.8.0", "rhel7.9", None)),
        ("doca", "doca-host-3.2.2-035000_25.10_rhel9.x86_64.rpm", ("3.2.2-035000", "rhel9", "x86_64")),
        ("doca", "doca-host_3.2.1-044000-25.10-ubuntu2204_amd64.deb", ("3.2.1-044000", "ubuntu2204", "amd64")),
        ("ofed", "OFED-3.5-2-MIC.tgz", ("3.5-2-MIC", None, None)),
        ("mlnx_ofed", "drivers.tgz", (None, None, None)),
    ],
)
def test_file_names(stack, name, found):
    named = releases.from_file_name(stack, name)
    assert (named["version"], named["label"], named["architecture"]) == found


@pytest.mark.parametrize(
    ("host", "fitting", "wrong"),
    [
        ("redhat rocky 9.4", "rhel9.4 rhel94 rhel9 skip-distro-check", "rhel9.2 rhel8.10 rhel10 sles15sp5"),
        ("redhat centos 7", "rhel7.9 rhel7.4", "rhel8.1"),
        ("redhat rhel 8.1", "rhel8.1", "rhel8.10"),
        ("debian ubuntu 22.04", "ubuntu22.04 ubuntu2204", "ubuntu24.04 debian12.5"),
        ("debian debian 12", "debian12.5 debian125 debian12", "debian11.3 ubuntu12.04"),
        ("suse sles 15.5", "sles15sp5", "sles15sp4 rhel15.5"),
    ],
)
def test_distributions(host, fitting, wrong):
    system = dict(zip(("family", "distribution", "version"), host.split(), strict=True))
    labels = (fitting + " " + wrong).split()
    assert [label for label in labels if releases.wrong_distribution(label, system)] == wrong.split()


def test_a_release_is_matched_by_whole_fields():
    assert releases.same_release("24.10", "1:24.10-1.1.4.0")
    assert not releases.same_release("2.1", "2.10.0")


@pytest.mark.parametrize("code", sorted(mlnx_media.EXIT_CODES))
def test_an_exit_code_becomes_its_cause_and_the_end_of_the_log(tmp_path, code):
    with pytest.raises(Failure) as caught:
        Shell(str(tmp_path / "log")).check(["sh", "-c", f"seq 100; exit {code}"], mlnx_media.EXIT_CODES)
    assert str(caught.value).startswith(f"sh exited with {code}: {mlnx_media.EXIT_CODES[code]}.")
    assert str(caught.value).splitlines()[1:] == [str(number) for number in range(81, 101)]


def test_a_program_that_hangs_is_ended(tmp_path):
    with pytest.raises(Failure, match="did not end in time"):
        Shell(str(tmp_path / "log"), timeout=0.2).check(["sleep", "60"])


def tarball(path, *members):
    with tarfile.open(path, "w:gz") as tar:
        for name, link in members:
            entry = tarfile.TarInfo(name)
            entry.uid, entry.mode = 1234, 0o4777
            if link:
                entry.type, entry.linkname = tarfile.SYMTYPE, link
            tar.addfile(entry, io.BytesIO())
    return str(path)


def test_unpacked_media_are_the_installing_users_alone(tmp_path):
    top = archive.unpack(tarball(tmp_path / "a", ("./top/install", None)), str(tmp_path / "out"))
    status = os.stat(top + "/install")
    assert (status.st_uid, status.st_mode & 0o7777) == (os.getuid(), 0o755)


@pytest.mark.parametrize("members", [[("../x", None)], [("up", ".."), ("up/x", None)]])
def test_media_stay_in_their_directory(tmp_path, members):
    with pytest.raises(Failure, match="leads out of the directory"):
        archive.unpack(tarball(tmp_path / "a", *members), str(tmp_path / "out"))
    assert not (tmp_path / "x").exists()


def test_a_saved_login_page_is_no_media(tmp_path):
    (tmp_path / "a.tgz").write_text("<html>Sign in</html>")
    with pytest.raises(Failure, match="must be a whole tarball"):
        archive.unpack(str(tmp_path / "a.tgz"), str(tmp_path / "out"))


def test_an_overlay_holds_only_what_a_rebuild_changed(tmp_path):
    trees = {"old": {"same": "1", "edited": "1", "gone": "1"}, "new": {"same": "1", "edited": "2", "added": "1"}}
    for tree, files in trees.items():
        (tmp_path / tree / "RPMS").mkdir(parents=True)
        (tmp_path / tree / "link").symlink_to(tree)
        for name, text in files.items():
            (tmp_path / tree / "RPMS" / name).write_text(text)
    old, new, kept = (str(tmp_path / name) for name in ("old", "new", "kept"))
    overlay.make(old, new, kept)
    assert sorted(os.listdir(kept + "/files/RPMS")) == ["added", "edited"]
    overlay.apply(kept, old)
    assert run(["diff", "-r", "--no-dereference", old, new]).rc == 0


def test_debian_dependents_mind_alternatives_and_virtual_packages():
    present = [
        {"Package": "libibverbs1", "Provides": "verbs (= 1)"},
        {"Package": "other"},
        {"Package": "qemu", "Depends": "libc6, libibverbs1:any (>= 5)"},
        {"Package": "libvirt", "Pre-Depends": "qemu | qemu-kvm"},
        {"Package": "either", "Depends": "verbs | other"},
        {"Package": "virtual", "Depends": "verbs"},
    ]
    assert deb.broken_without(present, {"libibverbs1"}, set()) == {"qemu", "libvirt", "virtual"}
    assert deb.broken_without(present, {"libibverbs1"}, {"qemu"}) == {"virtual"}


def test_the_way_to_inbox_spares_the_distributions_builds():
    installed = {"ofed-scripts": ["5.8"], "libibverbs": ["58mlnx43-1"], "qperf": ["0.4.9-1"], "opensmtpd": ["7"]}
    assert removal.conflicts(installed, ["ofed-scripts"], "inbox") == {"ofed-scripts", "libibverbs"}
    assert removal.conflicts(installed, ["ofed-scripts"], "doca") == {"ofed-scripts", "libibverbs", "qperf"}


def package(name, needs="", version="1"):
    return repository.Package(name, version, "", "", [], repository.relations(needs))


NAME = st.sampled_from("abcdef")


@given(st.dictionaries(NAME, st.lists(NAME), min_size=1))
def test_a_closure_is_what_can_be_reached(graph):
    offer = [package(name, ", ".join(needs)) for name, needs in graph.items()]
    reached = {offer[0].name}
    for _step in graph:
        reached |= {need for name in reached for need in graph[name] if need in graph}
    assert [item.name for item in repository.closure(offer[:1], [offer])] == sorted(reached)


def test_a_closure_takes_the_exact_or_the_newest_version_and_prefers_our_rebuild():
    vendor = [package(name, version=version) for name in "abc" for version in ("1.9", "1.10")]
    chosen = repository.closure([package("meta", "a (= 1.9), b (>= 1), c")], [[package("c")], vendor])
    assert [item.version for item in chosen[:3]] == ["1.9", "1.10", "1"]


def test_reasons_not_to_reload():
    daemon = {"kind": "process", "name": "opensm", "detail": "", "job": None, "service": True}
    mount = {"kind": "mount", "name": "/scratch", "detail": "lustre", "job": None, "service": False}
    path = {"at_risk": False, "interfaces": ["br0", "bond0", "ens1"], "devices": [{"driver": "mlx5_core"}]}
    assert risks.reasons({**path, "holders": [daemon]}) == []
    assert risks.reasons({**path, "at_risk": True, "holders": [mount]}) == [
        "a reload would cut the management path (br0 > bond0 > ens1, driven by mlx5_core)",
        "mount /scratch holds the modules (lustre)",
    ]
    assert "could not be traced" in risks.reasons({**path, "at_risk": None, "holders": []})[0]


SPEC = """Name: kept
Version: 1
Release: 1
Summary: kept
License: none
%description
%install
mkdir -p %{{buildroot}}{0}; cd %{{buildroot}}{0}
seq 100000 >big; ln big hard; ln -s big soft; echo one >conf; : >empty; echo x >"z z"
%files
%dir {0}
{0}/big
%config {0}/conf
{0}/empty
%ghost {0}/ghost
{0}/hard
{0}/soft
"{0}/z z"
"""


@pytest.mark.parametrize("payload", ["w9.gzdio", "w2.xzdio", "w3.zstdio", "w9.bzdio"])
def test_real_rpm_installs_a_repacked_package(tmp_path, monkeypatch, payload):
    home, rpm = tmp_path / "installed", ["rpm", "--dbpath", str(tmp_path / "db")]
    (tmp_path / "kept.spec").write_text(SPEC.format(home))
    defines = [f"--define=_topdir {tmp_path}", f"--define=_binary_payload {payload}"]
    subprocess.run(["rpmbuild", "-bb", *defines, tmp_path / "kept.spec"], check=True, capture_output=True)
    subprocess.run([*rpm, "-i", "--nodeps", *tmp_path.glob("RPMS/*/*.rpm")], check=True)
    (home / "conf").write_text("two\n")
    (home / "z z").unlink()
    monkeypatch.setattr(rpm_repack, "run", lambda argv: run(rpm + argv[1:]))
    rpm_repack.repack("kept", str(tmp_path / "again.rpm"))
    assert rpm_repack.differing("kept") == {f"{home}/z z": False}

    subprocess.run([*rpm, "-e", "kept"], check=True)
    unchecked = ["--nodeps", "--nodigest", "--nofiledigest", "--nosignature"]
    subprocess.run([*rpm, "-i", *unchecked, tmp_path / "again.rpm"], check=True)
    assert (home / "conf").read_text() == "two\n"
    assert (home / "soft").read_text().split()[-1] == "100000"
    assert (home / "hard").samefile(home / "big")
