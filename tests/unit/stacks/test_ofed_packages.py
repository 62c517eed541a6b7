# SPDX-License-Identifier: GPL-3.0-or-later
"""What the role learns from real packages: kernel ABI, conflicts, DKMS sources, edited files, repositories."""

import gzip
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._ofed import dkms, edits, kabi, removal, repository
from ansible_collections.ibstack.infiniband.plugins.module_utils._ofed.stacks.mlnx_media import MlnxMedia
from ansible_collections.ibstack.infiniband.plugins.module_utils._pkg import copies
from ansible_collections.ibstack.infiniband.plugins.module_utils._stack import catalog, state
from ansible_collections.ibstack.infiniband.plugins.module_utils._system import transaction
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.host import Host

from tests.standins import drivers, media, packages
from tests.standins.mellanox import Release
from tests.standins.packages import Package
from tests.standins.platforms import platform
from tests.support.stack_roots import Root

EL9 = platform("el9")


@pytest.fixture(params=["deb", "rpm"])
def root(request, tmp_path, monkeypatch):
    return Root(request.param, tmp_path, monkeypatch)


@pytest.mark.parametrize(
    ("kernel", "installed", "listed", "lacking"),
    [
        (drivers.errata(EL9.kernel), [], True, []),
        (drivers.errata(EL9.kernel), [], False, None),
        (EL9.next_kernel, [EL9.kernel], True, ["module_layout"]),
        (EL9.next_kernel, [], False, [drivers.kernel_symbol("redhat", EL9.kernel)]),
    ],
)
def test_kmods_are_judged_by_their_symbols(tmp_path, monkeypatch, kernel, installed, listed, lacking):
    root = Root("rpm", tmp_path, monkeypatch)
    root.install(
        Package("kernel-core", "1-1", provides=[drivers.kernel_symbol("redhat", k) for k in [kernel, *installed]])
    )
    job = root.job(kernel)
    job.host = Host(str(tmp_path))
    symvers = gzip.compress(f"{drivers.layout(kernel):#010x}\tmodule_layout\tvmlinux\n".encode())
    packages.write_tree(tmp_path, {f"/lib/modules/{kernel}/symvers.gz": symvers} if listed else {})
    kmod = media.cached_package("rpm", Release("el9", "5.8-5.1.1.2").modules(EL9.kernel, kmp=True)["core"])
    assert kabi.lacking(job, [str(kmod)]) == lacking


def test_conflicts_and_obsoletes_mind_their_versions(root):
    root.install(*(Package(name, "4.7-1") for name in ("sos", "old", "recent", "other")))
    new = Package("doca-sosreport", "1-1", obsoletes=["sos", "absent"], conflicts=["old < 4.10", "recent < 4.7"])
    assert root.manager.displaced_by(root.build(new)) == {"sos", "old"}


def test_a_dkms_core_whose_source_is_in_another_package_is_found(tmp_path, monkeypatch):
    built = Release("el9", "25.10-1.7.1.0").dkms()
    files = [str(media.cached_package("rpm", built[key])) for key in ("iser", "source", "core")]
    job = Root("rpm", tmp_path, monkeypatch).job()
    assert dkms.in_packages(job, files) == [["mlnx-ofa_kernel", "25.10"], ["iser", "25.10"]]
    assert dkms.in_packages(job, files[1:2]) == []


def test_the_installers_lookalikes_are_bystanders_or_are_set_aside(tmp_path, monkeypatch):
    root = Root("deb", tmp_path, monkeypatch)
    names = ("libsimdjson14", "libffcall1b", "libmxml1", "opensmtpd", "opensm", "vim")
    root.install(*(Package(name, "1-1") for name in names), Package("clisp", "1-1", {}, ["libffcall1b"]))
    (tmp_path / "mlnxofedinstall").write_text("my @remove_debs = qw(ibsim fca\n  mxm opensm);\n")
    displaced = MlnxMedia(root.job()).displaced({"top": str(tmp_path)})
    assert removal.plan(root.manager, {"opensm"}, displaced, ["libffcall*"]) == (
        ["opensm"],
        ["libmxml1", "libsimdjson14"],
        ["clisp", "libffcall1b"],
    )


@pytest.fixture
def edited(root, monkeypatch):
    """A host whose driver has three configuration files, of which two are edited."""
    monkeypatch.setattr(state, "HOME", str(root.directory / "state"))
    monkeypatch.setattr(transaction, "state_path", lambda role, name: str(root.directory / name))
    monkeypatch.setattr(packages, "_is_config", lambda path: True)
    options, script, plain = (root.directory / "etc" / name for name in ("mlnx.conf", "openibd", "mlx5.conf"))

    def release(number):
        texts = {options: f"# {number}\n", script: f"#!/bin/sh\n# {number}\n", plain: f"# {number}\n"}
        return Package("driver", f"{number}-1", {str(path): text for path, text in texts.items()})

    def change(stack):
        job = root.job()
        job.stack = stack
        edits.save(job, "mlnx_ofed", ["driver"])
        root.manager.remove(["driver"], purge=["driver"])
        root.install(release(2))
        edits.carry_over(job)
        return " ".join(job.notices)

    root.install(release(1))
    options.write_text("options mlx5_core probe_vf=0\n")
    script.write_text("#!/bin/sh\n# mine\n")
    return SimpleNamespace(options=options, script=script, plain=plain, change=change)


def test_edits_are_carried_over_within_a_driver_family(edited):
    notice = edited.change("doca")
    assert edited.options.read_text() == "options mlx5_core probe_vf=0\n"
    assert (edited.plain.read_text(), edited.script.read_text()) == ("# 2\n", "#!/bin/sh\n# 2\n")
    assert notice.startswith(f"Edits to {edited.script} were not")


def test_edits_are_kept_and_named_for_another_driver(edited):
    notice = edited.change("inbox")
    assert edited.options.read_text() == "# 2\n"
    assert str(edited.options) in notice
    assert "probe_vf" in Path(notice.split()[-1].rstrip(".") + str(edited.options)).read_text()


def test_edits_are_still_known_after_a_rollback(root, edited):
    kept = str(root.directory / "copies")
    copies.save(root.manager, ["driver"], kept)
    edited.change("doca")
    copies.restore(root.manager, kept)
    edited.change("doca")
    assert "probe_vf" in edited.options.read_text()


@pytest.mark.parametrize("suite", ["main", "."])
def test_an_apt_index_may_lie_beside_the_pool(tmp_path, suite):
    top = tmp_path / "repo"
    packages.deb(Package("a", "1", arch="noarch"), top / "pool")
    packages.index("deb", top)
    (top / suite).mkdir(exist_ok=True)
    (top / "Packages").rename(top / suite / "Packages")
    with media.serve("127.0.0.1", tmp_path) as url:
        for base in (str(top / suite), url(top / suite)):
            found = repository.Repository(base, "deb", None, None)
            assert list(map(os.path.basename, found.fetch(found.packages, str(tmp_path / "got")))) == ["a_1_all.deb"]


@pytest.mark.parametrize(
    ("kernel", "name", "version"),
    [
        ("5.14.0-362.13.1.el9_3.x86_64+rt", "kernel-rt", "5.14.0-362.13.1.el9_3.x86_64"),
        ("5.14.0-427.13.1.el9_4.aarch64+64k", "kernel-64k", "5.14.0-427.13.1.el9_4.aarch64"),
        ("4.18.0-513.11.1.rt7.313.el8_9.x86_64", "kernel-rt", "4.18.0-513.11.1.rt7.313.el8_9.x86_64"),
        ("5.15.0-200.131.27.el9uek.x86_64", "kernel-uek", "5.15.0-200.131.27.el9uek.x86_64"),
        ("5.14.0-427.13.1.el9_4.x86_64", "kernel", "5.14.0-427.13.1.el9_4.x86_64"),
    ],
)
def test_a_kernels_flavour_is_in_its_packages_names(kernel, name, version):
    system = {"family": "redhat", "distribution": "rhel", "major": 9}
    assert catalog.headers_package("redhat", kernel) == f"{name}-devel-{version}"
    assert catalog.inbox_kernel_package(system, kernel) == f"{name}-modules-{version}"
    assert catalog.matching([name + "-core"], catalog.VITAL)


def test_a_stack_installed_by_hand_goes_whole_and_others_builds_stay():
    vendors = {
        name: ["1.0-1"] for name in ("dpcp", "libxlio", "clusterkit", "multiperf", "mlx-steering-dump", "mlnx-dpdk")
    }
    vendors |= {name: ["2.7.4-1.2507097.rhel9u6"] for name in ("xpmem", "kmod-xpmem", "libxpmem")}
    vendors |= {"rshim": ["2.0.6-18.g955dbef"], "libibverbs": ["2510.0.11-1.el9"], "ofed-scripts": ["25.10-1"]}
    assert removal.conflicts(vendors, ["ofed-scripts"], "inbox") == set(vendors)
    others = {"rshim": ["2.0.8-1.el9"], "xpmem": ["2.6.5-150500.1.2"], "libxpmem0": ["2.7.3-1"]}
    assert removal.conflicts(others, [], "doca") == set()
