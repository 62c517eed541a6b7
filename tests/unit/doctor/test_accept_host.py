"""A host's side of the acceptance test: perftest's words and command lines, and jobs."""

import os
import select
import signal
import time

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._accept import load, perftest, readiness
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.errors import Failure
from hypothesis import given
from hypothesis import strategies as st

from tests.support.sysfs import Tree

JOB = {"pair": 0, "device": "mlx5_0", "port": 1, "tcp_port": 18515, "address": "10.0.0.2", "gpu": None, "via": None}
RULE = "-" * 87 + "\n"
HEADS = {
    "bandwidth": " #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]\n",
    "latency": " #bytes        #iterations       t_avg[usec]    tps average\n",
}
GPU = "0000:18:00.0"
IDLE = {"names": ["cn1"], "slurm_path": "", "ignore": []}


def read(test, row, status=0, head=None, errors=""):
    output = f"{RULE} TX depth        : 128\n{RULE}{head or HEADS[test]}{row}\n{RULE}"
    return perftest.read(JOB | {"test": test}, status, output, errors, 20, 50)


@pytest.mark.parametrize(
    ("test", "row", "value"),
    [
        ("bandwidth", " 65536      7474200          0.00               391.86 \t\t   0.747420", 391.86),
        ("bandwidth", " 65536      720           0.000000            0.037749            0.000072", 0.037749),
        ("bandwidth", "Conflicting CPU frequency values\n 65536      1000000    0.00     0.00  \t 0.000000", 52.4288),
        ("bandwidth", " 65536      0          0.00               0.00 \t\t   0.000000", None),
        ("latency", " 2             613497            1.63           306748.50", 1.63),
        ("latency", " 2             500000            inf            0.00", 2),
        ("latency", " 2             0            inf            0.00", None),
        ("latency", "", None),
    ],
)
def test_a_result(test, row, value):
    reading = read(test, row)
    assert reading["value"] == pytest.approx(value) and bool(reading["detail"]) == (value is None)


def test_a_row_counts_only_with_the_status_0_and_in_the_right_unit():
    row = " 65536      7474200          0.00               391.86 \t\t   0.747420"
    assert read("bandwidth", row, 1)["value"] is None
    assert read("bandwidth", row, head=HEADS["bandwidth"].replace("Gb", "MB"))["value"] is None


@pytest.mark.parametrize(
    ("status", "words", "own", "detail"),
    [
        (-9, "", False, "ib_write_bw: it hung, and was stopped after 50 s"),
        (1, "Couldn't connect to 10.0.0.2:18515", False, "Couldn't connect to 10.0.0.2:18515"),
        (1, "Couldn't allocate MR", True, "Couldn't allocate MR"),
        (1, " Unsupported memory type", True, "Unsupported memory type"),
        (1, "cuInit(0) returned 100\nCouldn't init GPU context: 1", True, "Couldn't init GPU context"),
    ],
)
def test_a_failure(status, words, own, detail):
    reading = read("bandwidth", words, status)
    assert (reading["value"], reading["own"]) == (None, own) and detail in reading["detail"]


def test_the_reason_is_what_perftest_complained_of_and_not_its_table():
    errors = " Completion with error at client\n Failed status 12: wr_id 0 syndrom 0x81\nscnt=256, ccnt=0\n Failed to\n"
    assert "error at client; Failed status 12" in read("bandwidth", "", 1, errors=errors)["detail"]


@given(st.sampled_from(list(HEADS)), st.text("0123456789. \n-nainfe", max_size=30))
def test_any_row_gives_a_positive_number_or_a_reason(test, text):
    reading = read(test, " 65536 " + text)
    assert 0 < reading["value"] < float("inf") if reading["value"] is not None else reading["detail"]


def test_the_command_runs_near_its_adapter_and_only_bandwidth_uses_the_gpu(tmp_path):
    tree = Tree(tmp_path)
    tree.adapter(pci=tree.pci("0000:3b:00.0", local_cpulist="0-31,64-95")).port()
    job = JOB | {"gpu": GPU, "via": "dmabuf"}
    argv = {test: " ".join(perftest.command(tree.host(), job | {"test": test}, "nobody", 60, 90)) for test in HEADS}
    assert argv["bandwidth"].startswith("taskset -c 0-31,64-95 timeout -s KILL 90 ")
    assert argv["bandwidth"].endswith(f"--use_cuda_bus_id={GPU} --use_cuda_dmabuf 10.0.0.2")
    assert " -D 60 -f 15 " in argv["bandwidth"] and "cuda" not in argv["latency"]


@pytest.mark.parametrize(
    ("name", "node", "busy"),
    [
        ("python3", "uverbs1", True),
        ("opensm", "uverbs1", False),
        ("mmfsd", "uverbs1", False),
        ("storage-gateway", "uverbs1", False),
        ("exporter", "umad0", False),
    ],
)
def test_a_program_with_an_adapter_open_is_a_job(tmp_path, name, node, busy):
    tree = Tree(tmp_path)
    tree.adapter().port()
    tree.write("/proc/77/comm", name)
    tree.path("/proc/77/fd").mkdir()
    tree.path("/proc/77/fd/5").symlink_to(f"/dev/infiniband/{node}")
    said = readiness.busy(tree.host(), IDLE | {"ignore": ["mmfsd", "storage-gateway-daemon"]})
    assert said == ("an adapter is in use by python3 (pid 77)" if busy else "")


def test_a_host_whose_slurm_cannot_be_asked_is_refused(tmp_path):
    tree = Tree(tmp_path)
    tree.write("/proc/77/comm", "slurmd")
    assert "Set ib_rollout_slurm_path" in readiness.busy(tree.host(), IDLE | {"slurm_path": str(tmp_path)})


@pytest.fixture
def runner(tmp_path, monkeypatch):
    """Starts a round in which a program hangs. The pipe that it holds ends with it."""
    host, pipe, started = Tree(tmp_path).host(), tmp_path / "pipe", []
    (tmp_path / "run").mkdir()
    os.mkfifo(pipe)
    monkeypatch.setattr(load, "listens", lambda host, port: True)
    monkeypatch.setattr(perftest, "command", lambda *given: ["sh", "-c", f"sleep 60 > {pipe} & wait"])
    handlers = {number: signal.getsignal(number) for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)}

    def start(lease, notice=50):
        jobs = [JOB | {"test": "bandwidth", "address": None}]
        orders = {"start": time.time() + notice, "duration": 60, "timeout": 5, "lease": lease, "user": "", "jobs": jobs}
        started.append(load.start(host, orders))
        return started[-1]

    yield host, pipe, start
    for number, handler in handlers.items():
        signal.signal(number, handler)
    for pid in filter(None, started):
        os.waitpid(pid, 0)


def test_a_runner_that_nobody_visits_ends_its_programs(runner):
    host, pipe, start = runner
    pid = start(lease=2)
    assert pipe.read_text() == ""
    with pytest.raises(Failure, match="Ansible did not come back for 2 s"):
        load.finish(host, pid)


def test_a_runner_that_is_watched_outlives_its_lease(runner):
    host, pipe, start = runner
    pid = start(lease=2)
    with pipe.open() as held:
        load.watch(host, pid, time.time() + 3)
        assert select.select([held], [], [], 0)[0] == []
        load.finish(host, pid, cancel=True)


def test_a_round_is_over_only_when_its_last_process_is_gone(runner, tmp_path, monkeypatch):
    host, _pipe, start = runner
    monkeypatch.setattr(perftest, "command", lambda *given: ["sh", "-c", f"(sleep 1; touch {tmp_path}/gone) &"])
    monkeypatch.setattr(load, "listens", lambda host, port: False)
    load.finish(host, start(lease=60), cancel=True)
    assert (tmp_path / "gone").exists()


def test_a_host_takes_one_load_at_a_time_and_none_that_has_begun(runner, tmp_path):
    host, pipe, start = runner
    assert start(lease=60, notice=-1) is None
    pid = start(lease=60)
    with pipe.open() as held:
        with pytest.raises(Failure, match="another run"):
            start(lease=60)
        assert load.finish(host, pid, cancel=True) == []
        assert held.read() == ""
    assert list((tmp_path / "run").iterdir()) == []
