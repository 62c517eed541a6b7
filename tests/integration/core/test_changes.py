# SPDX-License-Identifier: GPL-3.0-or-later
"""What site.yml says that it changed, what it spares a host, and how it tells of trouble there."""

import json

import pytest

from tests.support.containers import Cluster

IB0 = {"name": "ib0", "network": "10.254.0.0/16", "address_from": "hostname", "mtu": 2044}
VARIABLES = {"ipoib_backend": "networkd", "ipoib_interfaces": [IB0]}
NETWORK = "/etc/systemd/network/05-ibstack-ib0.network"
LIMITS = "/etc/security/limits.d/90-ibstack-memlock.conf"
MODULES = "/etc/modules-load.d/ibstack.conf"
STATE = "/var/lib/ibstack/ipoib/state.json"


@pytest.fixture(scope="module")
def cluster():
    with Cluster({"cn1": "debian12", "cn2": "debian12"}) as started:
        started.playbook("site.yml", variables=VARIABLES)
        yield started


def test_check_mode_and_the_run_tell_the_same_changes(cluster, tmp_path):
    file = tmp_path / "new" / "changes.json"
    variables = VARIABLES | {"ipoib_interfaces": [IB0 | {"mtu": 4092}], "ib_changes_file": str(file)}
    line = f"cn[1-2] {NETWORK} MTUBytes=2044 -> MTUBytes=4092"
    assert f"Would change:\n  {line}\n" in cluster.playbook("site.yml", ["--check"], variables=variables).output
    planned = json.loads(file.read_text())
    run = cluster.playbook("site.yml", variables=variables)
    made = json.loads(file.read_text())
    assert f"Changed:\n  {line}\n" in run.output
    assert (planned["format"], planned["check_mode"], made["check_mode"]) == (1, True, False)
    assert planned["changes"] == made["changes"]
    assert [(one["hosts"], one["role"], one["interrupts"]) for one in made["changes"]] == [
        (["cn1", "cn2"], "ipoib", None)
    ]
    cluster.playbook("site.yml", variables=VARIABLES)


def test_a_file_that_cannot_be_written_stops_the_run_first(cluster, tmp_path):
    variables = VARIABLES | {"rdma_tuning_memlock": "1G", "ib_changes_file": str(tmp_path)}
    run = cluster.playbook("site.yml", variables=variables, check=False)
    assert run.rc and not run.changed and "ib_changes_file is" in run.output


def test_each_host_runs_only_its_roles_and_in_order(cluster):
    cluster["cn1"].run(["rm", LIMITS])
    cluster["cn2"].run(["rm", LIMITS, MODULES])
    run = cluster.playbook("site.yml", ["--forks=1"], variables=VARIABLES, env={"ANSIBLE_DISPLAY_SKIPPED_HOSTS": "1"})
    assert [role for role in ("mpss", "gpudirect", "ufm", "lnet") if f"infiniband.{role}" in run.output] == []
    changed = [part.partition(" :")[0] for part in run.output.split("TASK [") if "changed: [cn2]" in part]
    assert changed == ["ibstack.infiniband.ofed", "ibstack.infiniband.rdma_tuning"]


@pytest.mark.parametrize(
    ("harm", "undo", "words"),
    [
        (
            f"rm {LIMITS}; mount --bind -o ro /etc/security /etc/security",
            "umount /etc/security",
            f"{LIMITS}: Read-only file system. Mount that file system read-write",
        ),
        (
            "mount -t tmpfs -o size=4k full /etc/security/limits.d; head -c 4096 /dev/zero >/etc/security/limits.d/x",
            "umount /etc/security/limits.d",
            f"{LIMITS}: No space left on device. Free some space",
        ),
        (
            "mount -t tmpfs -o size=8k full /tmp",
            "umount /tmp",
            "cannot put its module in /tmp, or in TMPDIR if that is set: No space left on device. Free some space",
        ),
        (f"mv {STATE} /root; echo '{{\"for' >{STATE}", f"mv /root/state.json {STATE}", f"{STATE} is damaged"),
        (f"rm -f {LIMITS}; mkfifo {LIMITS}", f"rm {LIMITS}", f"{LIMITS} is not a regular file. Move it away"),
    ],
    ids=["read-only", "full", "full-tmp", "damaged-state", "odd-file"],
)
def test_trouble_on_one_host_is_explained_and_holds_up_no_other(cluster, harm, undo, words):
    cluster["cn2"].run(["rm", NETWORK])
    cluster["cn1"].run(harm)
    try:
        run = cluster.playbook("site.yml", variables=VARIABLES, check=False)
    finally:
        cluster["cn1"].run(undo)
    assert words in " ".join(run.output.partition("fatal: [cn1]")[2].split()), run.output
    assert run.rc and "cn1: error host-failed" in run.output and "Traceback" not in run.output
    assert f"cn2 {NETWORK} absent -> present" in run.output
