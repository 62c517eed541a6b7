"""upgrade.yml on simulated hosts, with a real slurmctld."""

import os
import signal
import threading

import pytest

from tests.standins import media
from tests.standins.platforms import platform
from tests.support import stacks
from tests.support.containers import Cluster
from tests.support.simulated_hosts import SimulatedHosts, make_live

LOCKED = "ibstack: failed: Flash the firmware: the 'flash' chip is locked"


def names(*numbers):
    return [f"cn{number:02}" for number in numbers]


def test_a_sick_canary_stops_the_rollout_until_it_is_fixed(tmp_path):
    with SimulatedHosts(3, tmp_path) as hosts:
        state = "/hosts/cn02/sys/class/infiniband/mlx5_0/ports/1/state"
        hosts.box.run(f"scontrol update NodeName=cn01 State=DRAIN Reason='bad DIMM'; echo '2: INIT' > {state}")

        stopped = hosts.upgrade(ib_rollout_max_failures=3)
        assert stopped.rc == 2
        assert "The rollout stopped: the canary, cn02, did not pass." in stopped.output
        assert hosts.batches() == [["cn02"]]
        drained = hosts.out_of_service()
        assert drained["cn02"].endswith(" (canary)")
        assert drained.pop("cn02").startswith("ibstack: failed: Pass the doctor: no-subnet-manager")
        assert drained == {"cn01": "bad DIMM"}
        assert [stopped.recap[name]["changed"] for name in ("cn01", "cn03")] == [0, 0]

        hosts.box.run(f"echo '4: ACTIVE' > {state}")
        passed = hosts.upgrade()
        assert passed.rc == 0
        assert hosts.batches() == [["cn02"], ["cn03"], ["cn01"]]
        assert hosts.out_of_service() == {"cn01": "bad DIMM"}
        assert "Left drained as it was: cn01: bad DIMM" in passed.output

        again = hosts.upgrade()
        assert (again.rc, again.changed, hosts.batches()) == (0, 0, [])


@pytest.mark.long
def test_batches_the_failure_limit_and_a_kill_on_24_hosts(tmp_path):
    with SimulatedHosts(24, tmp_path) as hosts:
        hosts.box.run("touch /hosts/cn02/fail /hosts/cn05/fail /hosts/cn10/hang")

        limited = hosts.upgrade(ib_rollout_max_failures=2)
        assert limited.rc == 2
        assert hosts.batches() == [names(1), names(2, 3), names(4, 5, 6, 7)]
        assert hosts.out_of_service() == {"cn02": LOCKED, "cn05": LOCKED}
        assert "2 failed, and ib_rollout_max_failures is 2" in limited.output
        assert "Not started (17): cn[08-24]" in limited.output

        hosts.box.run("rm /hosts/*/fail")
        with hosts.start() as process:
            threading.Thread(target=process.stdout.read, daemon=True).start()
            both = "[ $(grep -cE '^cn(09|10) ' /hosts/changes) = 2 ]"
            try:
                hosts.box.run(f"for try in $(seq 900); do {both} && exit; sleep 1; done; exit 1")
            finally:
                os.killpg(process.pid, signal.SIGKILL)
                hosts.box.run("rm /hosts/cn10/hang")
        assert hosts.batches() == [names(2, 5), names(8), names(9, 10)]
        assert hosts.out_of_service() == dict.fromkeys(names(9, 10), "ibstack: upgrade begun and not finished")

        assert hosts.upgrade().rc == 0
        rest = [names(11), names(12, 13), names(*range(14, 18)), names(*range(18, 24)), names(24)]
        assert hosts.batches() == [names(9, 10), *rest]
        assert hosts.out_of_service() == {}


@pytest.mark.long
def test_check_mode_bad_input_and_missing_hosts_change_nothing(tmp_path):
    with SimulatedHosts(3, tmp_path) as hosts:
        preview = hosts.upgrade("--check", ib_rollout_max_batch=" 100 %")
        assert preview.rc == 0
        assert "Batch 1: cn01 (canary)\nBatch 2: cn[02-03]" in preview.output

        no_slurm = hosts.upgrade(ib_rollout_slurm_path="/opt/slurm/bin")
        assert no_slurm.rc == 2
        assert "/opt/slurm/bin/scontrol was not found" in no_slurm.output

        hosts.unreachable = {"cn01"}
        hosts.box.run("scontrol update NodeName=cn01 State=DRAIN Reason='ibstack: upgrade begun (canary)'")
        dead_canary = hosts.upgrade(ib_rollout_max_failures=3)
        assert dead_canary.rc == 4
        assert "cn01 cannot be reached, and may be the canary of an earlier run" in dead_canary.output
        assert (hosts.batches(), list(hosts.out_of_service())) == ([], ["cn01"])
        assert not hosts.box.run("find /hosts/*/var/lib/ibstack -type f").stdout

        hosts.box.run("scontrol update NodeName=cn01 State=DRAIN Reason='out for repair'")
        assert hosts.upgrade().rc == 4
        assert hosts.batches() == [["cn02"], ["cn03"]]


@pytest.mark.long
def test_hooks_stand_in_for_slurm_and_a_lost_host_counts_as_failed(tmp_path):
    hooks = {}
    for event in ("drain", "wait", "change", "check", "resume", "failed"):
        line = f"{{{{ inventory_hostname }}}} {event} {{{{ ib_rollout_reason | default('') }}}}"
        (tmp_path / f"{event}-hook.yml").write_text(
            f'- ansible.builtin.command: {{argv: [tee, -a, /hosts/events], stdin: "{line}"}}\n'
            + "- {name: Benchmark, ansible.builtin.fail: {msg: too slow}, when: inventory_hostname == 'cn02'}\n"
            * (event == "check")
            + f"- ansible.builtin.set_fact: {{ansible_ssh_executable: {tmp_path}/dead-ssh}}\n"
            "  when: inventory_hostname == 'cn03'\n" * (event == "change")
        )
        hooks[event] = str(tmp_path / f"{event}-hook.yml")
    with SimulatedHosts(4, tmp_path) as hosts:
        hosts.dead_ssh()
        run = hosts.upgrade(
            hooks=hooks, ib_rollout_scheduler="Hooks", ib_rollout_max_batch=2, ib_rollout_max_failures=2
        )
        events = [line.strip().split(" ", 1) for line in hosts.box.read("/hosts/events").splitlines()]
        assert {name: [event for host, event in events if host == name] for name in hosts.names} == {
            "cn01": ["drain", "wait", "change", "check", "resume"],
            "cn02": ["drain", "wait", "change", "check", "failed Benchmark: too slow"],
            "cn03": ["drain", "wait", "change"],
            "cn04": [],
        }
        assert "Failed: cn03: the connection to the host was lost" in run.output
        assert hosts.out_of_service() == {}


@pytest.mark.long
def test_a_node_that_somebody_resumes_is_neither_changed_nor_rebooted(tmp_path):
    hook = tmp_path / "administrator.yml"
    hook.write_text("- ansible.builtin.shell: scontrol update NodeName=cn01 State=RESUME || true\n")
    with SimulatedHosts(1, tmp_path) as hosts:
        run = hosts.upgrade(hooks={"wait": str(hook)})
        assert (run.rc, hosts.batches()) == (2, [])
        assert "Somebody resumed cn01" in hosts.out_of_service()["cn01"]

        hosts.box.run(f"touch /hosts/cn01/boot/vmlinuz-{platform('debian12').kernel}")
        for module in ("mlx5_ib", "ib_umad", "ib_uverbs", "rdma_ucm", "ib_ipoib"):
            hosts.box.run(f"mkdir -p /hosts/cn01/sys/module/{module}")
        run = hosts.upgrade(hooks={"change": str(hook)}, ib_reboot=True)
        assert "Prove that the next kernel" in run.output and "ofed : Reboot" not in run.output
        assert "Somebody resumed cn01" in hosts.out_of_service()["cn01"]


@pytest.mark.long
def test_servers_go_alone_and_slurmctld_must_come_back(tmp_path):
    hook = tmp_path / "crash.yml"
    hook.write_text("- {ansible.builtin.command: systemctl stop slurmctld, when: inventory_hostname == 'ctl1'}\n")
    usual = {"ib_rollout_max_batch": 9, "ib_rollout_max_failures": 9, "ib_rollout_scheduler_timeout": 0}
    with SimulatedHosts(1, tmp_path, servers=["ctl1", "ctl2", "mds1", "mds2"]) as hosts:
        hosts.box.run("touch /hosts/ctl1/controller /hosts/ctl2/controller")
        assert "Failed: ctl1: Wait for slurmctld" in hosts.upgrade(hooks={"check": str(hook)}, **usual).output
        assert hosts.batches() == [["cn01"], ["mds1"], ["mds2"], ["ctl1"]]

        # Slurm answers, as through a backup, but ctl1 runs no slurmctld.
        hosts.box.run("rm /hosts/ctl1/controller; systemctl start slurmctld")
        hosts.wait_for_slurm()
        assert "Failed: ctl1: Wait for slurmctld" in hosts.upgrade(**usual).output
        assert hosts.batches() == [["ctl1"]]

        hosts.box.run("touch /hosts/ctl1/controller")
        assert hosts.upgrade(**usual).rc == 0
        assert hosts.batches() == [["ctl1"], ["ctl2"]]


@pytest.mark.long
def test_a_vendor_stack_is_built_once_for_a_batch_under_a_tagged_import(tmp_path):
    old, new = "5.8-5.1.1.2", "24.10-1.1.4.0"
    hooks = {event: tmp_path / f"{event}.yml" for event in ("drain", "wait", "resume")}
    for event, file in hooks.items():
        file.write_text(f"- ansible.builtin.shell: echo {event} >>/events\n")
    usual = {"ib_rollout_scheduler": "hooks", "ib_rollout_hooks": hooks, "ib_rollout_max_batch": 2}
    usual.update(ib_kernel=None, ofed_build_cache=tmp_path / "builds")
    playbook = [{"import_playbook": "ibstack.infiniband.upgrade", "tags": ["ib"]}]
    with Cluster(dict.fromkeys(("n1", "n2", "n3"), "el9")) as cluster:
        own = {}
        for seed, (name, node) in enumerate(cluster.nodes.items(), 1):
            own[name] = make_live(node, tmp_path / name, seed)
            media.hook(node, "mlnx_add_kernel_support.sh.start", "echo build >>/events")
            media.hook(node, "mlnxofedinstall.end", "echo install >>/events")
        # The canary keeps its build to itself, so that the batch must choose a builder.
        own["n1"]["ofed_build_cache"] = tmp_path / "canary"

        def upgrade(version):
            wanted = stacks.variables("el9", "mlnx_ofed", version, **usual)
            run = cluster.playbook(playbook, ["--tags", "ib"], check=False, variables=wanted, host_variables=own)
            print(run.output)
            return run, [" ".join(cluster[name].run("cat /events; : >/events").stdout.split()) for name in own]

        def holds(name, version):
            stacks.assert_stack(lambda text: cluster[name].run(text).stdout, "mlnx_ofed", os.uname().release, version)

        built, passed = "drain wait build install resume", "drain wait install resume"
        run, events = upgrade(old)
        assert (run.rc, events) == (0, [built, built, passed])
        assert "Batch 1: n1 (canary)\nBatch 2: n[2-3]" in run.output
        for name in own:
            holds(name, old)
            assert "openibd restart" in media.calls(cluster[name])
        assert upgrade(old)[0].changed == 0

        # The host that would have been the builder fails first, and is in the rescue section when one is chosen.
        own["n2"]["ofed_checksum"] = "sha256:" + "0" * 64
        run, events = upgrade(new)
        assert (run.rc, events) == (2, [built, "drain wait", built])
        for name, version in [("n1", new), ("n2", old), ("n3", new)]:
            holds(name, version)
