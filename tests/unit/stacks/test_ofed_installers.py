# SPDX-License-Identifier: GPL-3.0-or-later
"""Around the vendors' programs: their arguments, their logs, what they lack, and what their builds leave."""

import os
import shutil
from types import SimpleNamespace

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._ofed import headers, logs, mounts
from ansible_collections.ibstack.infiniband.plugins.module_utils._ofed.stacks import base
from ansible_collections.ibstack.infiniband.plugins.module_utils._ofed.stacks.mlnx_media import MlnxMedia
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.errors import Failure

from tests.standins.packages import Link, write_tree
from tests.support.stack_roots import Root

KERNEL = "6.1.0-21-amd64"


@pytest.fixture
def job(tmp_path, monkeypatch):
    found = Root("deb", tmp_path, monkeypatch).job(KERNEL, profile="basic")
    found.system, found.installing, found.headers = {"kernel": "6.1.0-18-amd64"}, dict, "/headers/{}".format
    return found


def arguments(job, top, method, label="debian12.5"):
    write_tree(top, {"mlnxofedinstall": '#!/bin/sh\necho "$*" >arguments\n', "distro": label})
    MlnxMedia(job).install({"top": str(top), "method": method})
    return (top / "arguments").read_text()


def test_the_installer_is_told_of_a_kernel_only_without_dkms(job, tmp_path):
    assert "--kernel" not in arguments(job, tmp_path, "dkms")
    assert f"--kernel {KERNEL}" in arguments(job, tmp_path, "rebuild")


def test_debians_point_release_is_the_medias(job, tmp_path):
    assert "--distro debian12.5" in arguments(job, tmp_path, "dkms")
    assert "--distro" not in arguments(job, tmp_path, "dkms", "ubuntu22.04")


def test_every_host_gets_the_vendors_ibstat_and_a_manager_its_opensm(job, tmp_path):
    assert "--with-infiniband-diags --tmpdir" in arguments(job, tmp_path, "dkms")
    job.options["subnet_manager"] = True
    assert "--with-opensm" in arguments(job, tmp_path, "dkms")


def test_the_logs_of_a_failure_are_quoted_and_outlive_the_work_directory(job, tmp_path):
    files = {"general.log": "all\n", "core.debinstall.log": "dpkg failed\n", "core.make.log": "no such member\n"}
    write_tree(f"{job.work}/X.1.logs", {**files, "unnamed.log": "more\n"})
    named = "\n".join(f"\x1b[31m\t{job.work}/X.1.logs/{name}\x1b[0m" for name in files)
    with pytest.raises(Failure) as caught, logs.kept_on_failure(job):
        job.shell.check(["sh", "-c", 'echo "$0"; seq 50; exit 1', named])
    shutil.rmtree(job.work)
    assert str(caught.value).splitlines()[-5:] == [
        "The end of core.debinstall.log:",
        "dpkg failed",
        "The end of core.make.log:",
        "no such member",
        f"The logs are kept in {tmp_path}/log/ofed-failed.",
    ]
    assert sorted(os.listdir(tmp_path / "log/ofed-failed/X.1.logs")) == sorted([*files, "unnamed.log"])


def test_the_packages_that_install_pl_lacks_are_read_from_its_output():
    names = ("cmake-3.5", "ninja", "libnl3-200", "ninja")
    said = "".join(f"\x1b[31m{name} rpm is required to build rdma-core\x1b[0m\n" for name in names)
    assert base.missing_packages(said + "tcl rpm is required to install x\n") == ["cmake", "libnl3-200", "ninja", "tcl"]
    assert base.missing_packages("Run:\nyum install lsof tk\n") == ["lsof", "tk"]


def test_a_noexec_mount_is_named(monkeypatch):
    monkeypatch.setattr(os, "statvfs", lambda path: SimpleNamespace(f_flag=os.ST_NOEXEC * path.startswith("/proc")))
    mounts.require_exec(["/tmp"], "the build")
    with pytest.raises(Failure, match=r"^/proc is mounted noexec, and the build runs programs in /proc/not/yet"):
        mounts.require_exec(["/tmp", "/proc/not/yet"], "the build")


@pytest.mark.parametrize("release", ["5.0", "24.10", "25.10"])
def test_a_receiver_gets_the_builders_headers_in_place_of_its_old_ones(job, tmp_path, monkeypatch, release):
    sources, alternatives = tmp_path / "src", tmp_path / "alternatives"
    named = f"ofa_kernel/{KERNEL}" if release == "5.0" else f"ofa_kernel/x86_64/{KERNEL}"
    real = named.replace("ofa_kernel", "ofa_kernel-dkms") if release == "25.10" else named
    default = Link(KERNEL if release == "5.0" else f"{alternatives}/ofa_kernel_headers")
    write_tree(sources, {f"{real}/Module.symvers": "new", headers.DEFAULT: default})
    write_tree(sources, {named: Link(f"{sources}/{real}")} if real != named else {})
    apart = f"--altdir {alternatives} --admindir {tmp_path}/admin --log /dev/null"
    program = f'#!/bin/sh\nexec {shutil.which("update-alternatives")} {apart} "$@"\n'
    write_tree(tmp_path, {"bin/update-alternatives": program, "alternatives/README": ""})
    (tmp_path / "admin").mkdir()
    monkeypatch.setattr(headers, "SOURCES", str(sources))
    headers.keep(job, [KERNEL])

    shutil.rmtree(sources)
    write_tree(sources, {f"{named}/Module.symvers": "old", f"{named}/gone.h": ""})
    for _run in range(2):
        headers.install(job, [KERNEL])
        assert os.listdir(sources / named) == ["Module.symvers"]
        assert (sources / "ofa_kernel/default/Module.symvers").read_text() == "new"
