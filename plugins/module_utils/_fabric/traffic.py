# SPDX-License-Identifier: GPL-3.0-or-later
"""One host's side of the traffic tests. Every program runs as an ordinary user and is killed when its time is up."""

import contextlib
import ipaddress
import os
import pwd
import re
import shutil
import signal
import subprocess
import tempfile
import time
from typing import IO, List, Optional, Tuple

from .._system.commands import run, search_path, which
from .._system.host import Host
from .._typing import TypedDict

Place = Tuple[str, int]


class Job(TypedDict, total=False):
    """A ping has `source` and `mtu`, and any other test a `tcp_port`. A server has no `address`."""

    id: int
    test: str
    ports: List[Place]
    address: str
    source: Optional[str]
    mtu: int
    tcp_port: int


class Result(TypedDict, total=False):
    """Of a client, or of the start of a server, which has no `outcome` once it listens."""

    id: int
    outcome: Optional[str]
    detail: str
    fault: Optional[str]
    counted: bool
    small_passes: bool
    gbps: Optional[float]
    tcp_port: int
    address: Optional[str]
    directory: str
    pid: int
    birth: Optional[str]


class Moved(TypedDict):
    sent: int
    received: int
    unit: str


PROGRAMS = {"ping": "ping", "pingpong": "ibv_ud_pingpong", "bandwidth": "ib_write_bw"}
PINGS, EXCHANGES, MESSAGE_BYTES, BANDWIDTH_SECONDS = 5, 200, 1024, 2
IP_AND_ICMP_HEADERS, SMALL_PING = 28, 84
DIRECTORY_PREFIX = "ibstack-traffic-"
# `timeout -s KILL` kills its own process group too.
KILLED = (-signal.SIGKILL, 124, 137)
# What these programs say when the trouble is on their own host, whoever the partner is.
OWN_FAULT = re.compile(
    r"Couldn't (?:allocate|register|create|get context|listen)|[Ff]ailed to create|IB devices?\b.* found"
    r"|Failed to get IB devices|Unable to find the Infiniband|Did not detect devices|Operation not permitted"
    r"|Couldn't init GPU|Failed to load CUDA|Failed to init memory|Unsupported memory type"
)
_NOISE = re.compile(r"^\s*$|^\s*-{5}|^\s*\*|local address|remote address|GID:")


def port_directory(device: str, port: int) -> str:
    return f"/sys/class/infiniband/{device}/ports/{port}/"


def roce_address(host: Host, device: str, port: int) -> Tuple[Optional[int], Optional[str]]:
    """The index and the address of the port's RoCE v2 GID for IPv4. InfiniBand needs neither."""
    directory = port_directory(device, port)
    if host.value(directory + "link_layer") != "Ethernet":
        return None, None
    for index in sorted(int(name) for name in host.listdir(directory + "gids")):
        gid = host.value(f"{directory}gids/{index}") or ""
        if gid.startswith("0000:" * 5 + "ffff") and "v2" in (host.value(f"{directory}gid_attrs/types/{index}") or ""):
            return index, str(ipaddress.IPv6Address(gid).ipv4_mapped)
    return 0, None


def counters(host: Host, ports: List[Place]) -> Optional[Moved]:
    """What the ports have `sent` and `received`, in `unit`. None if a counter is missing or stuck at its maximum."""
    sources = (
        ("counters_ext/port_xmit_data", "counters_ext/port_rcv_data", 4, "bytes"),
        ("counters/port_xmit_data", "counters/port_rcv_data", 4, "bytes"),
        ("hw_counters/sent_pkts", "hw_counters/rcvd_pkts", 1, "packets"),
    )
    for sent, received, scale, unit in sources:
        texts = [[host.value(port_directory(*port) + name) or "" for port in ports] for name in (sent, received)]
        if ports and all(text.isdigit() and int(text) != 0xFFFFFFFF for side in texts for text in side):
            totals = [scale * sum(int(text) for text in side) for side in texts]
            return {"sent": totals[0], "received": totals[1], "unit": unit}
    return None


def lacks(user: str, *programs: str) -> Optional[str]:
    for program in (*programs, "timeout") + (("runuser",) if os.geteuid() == 0 else ()):
        if not which(program):
            return f"{program} is not installed"
    try:
        pwd.getpwnam(user)
    except KeyError:
        return f"there is no user {user}"
    return None


def as_user(program: str, user: str, seconds: float) -> List[str]:
    """runuser goes through PAM, so the program gets the locked memory that a login of the user gets."""
    argv = ["timeout", "-s", "KILL", str(seconds)] + (["runuser", "-u", user, "--"] if os.geteuid() == 0 else [])
    return [*argv, which(program) or ""]


def launch(argv: List[str], log: IO[bytes], errors: Optional[IO[bytes]] = None) -> "subprocess.Popen[bytes]":
    """In a process group of its own, so that one signal ends all that it starts."""
    return subprocess.Popen(
        argv,
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=errors or subprocess.STDOUT,
        cwd="/",
        env={"PATH": search_path(), "LC_ALL": "C"},
        start_new_session=True,
    )


def _command(host: Host, job: Job, user: str, seconds: float) -> List[str]:
    argv = as_user(PROGRAMS[job["test"]], user, seconds)
    if job["test"] == "ping":
        size = str(job["mtu"] - IP_AND_ICMP_HEADERS)
        return [
            *argv,
            "-n",
            "-c",
            str(PINGS),
            "-i",
            "0.2",
            "-W",
            "2",
            "-M",
            "do",
            "-s",
            size,
            "-I",
            job["source"] or "",
        ]
    device, port = job["ports"][0]
    index = roce_address(host, device, port)[0]
    argv += ["-d", device, "-i", str(port), "-p", str(job["tcp_port"])]
    if job["test"] == "pingpong":
        argv += ["-e", "-s", str(MESSAGE_BYTES), "-n", str(EXCHANGES)]
        return argv + ([] if index is None else ["-g", str(index)])
    argv += ["-F", "--report_gbits", "-D", str(BANDWIDTH_SECONDS)]
    return argv + ([] if index is None else ["-x", str(index)])


def last_words(text: str) -> str:
    lines = [" ".join(line.split()) for line in text.splitlines() if not _NOISE.search(line)]
    return "; ".join([line for line in lines if OWN_FAULT.search(line)][:2] or lines[-2:])[:300]


def listens(host: Host, tcp_port: int) -> bool:
    tables = (host.read("/proc/net/tcp") or "") + (host.read("/proc/net/tcp6") or "")
    return bool(re.search(rf":{tcp_port:04X} 0+:0000 0A ", tables))


def _birth(host: Host, pid: int) -> Optional[str]:
    """When the process started, which tells it from a later one with the same id."""
    fields = (host.read(f"/proc/{pid}/stat") or "").rpartition(")")[2].split()
    return fields[19] if fields else None


def serve(host: Host, jobs: List[Job], user: str, timeout: float, lifetime: float) -> List[Result]:
    """Start a server for each job and wait until it listens. It ends by itself after `lifetime`."""
    servers: List[Result] = []
    processes = []
    tcp_port = 0
    for job in jobs:
        lacking = lacks(user, PROGRAMS[job["test"]])
        if lacking:
            servers.append({"id": job["id"], "outcome": "not-run", "detail": lacking})
            continue
        tcp_port = max(tcp_port + 1, job["tcp_port"])
        while listens(host, tcp_port):
            tcp_port += 1
        directory = tempfile.mkdtemp(prefix=DIRECTORY_PREFIX)
        with open(directory + "/log", "wb") as log:
            process = launch(_command(host, {**job, "tcp_port": tcp_port}, user, lifetime), log)
        server: Result = {
            "id": job["id"],
            "outcome": None,
            "tcp_port": tcp_port,
            "directory": directory,
            "pid": process.pid,
        }
        server["birth"], server["address"] = _birth(host, process.pid), roce_address(host, *job["ports"][0])[1]
        servers.append(server)
        processes.append((server, process))
    deadline = time.monotonic() + timeout
    for server, process in processes:
        while process.poll() is None and not listens(host, server["tcp_port"]) and time.monotonic() < deadline:
            time.sleep(0.1)
        if not listens(host, server["tcp_port"]):
            words = last_words(host.read(server["directory"] + "/log") or "") or "it said nothing"
            server["outcome"], server["detail"] = "failed", "the server did not start: " + words
    return servers


def stop(host: Host, servers: List[Result]) -> List[Result]:
    """End the servers that still wait, and return the complaints of those that had trouble of their own."""
    complaints: List[Result] = []
    for server in servers:
        if not os.path.basename(server.get("directory") or "").startswith(DIRECTORY_PREFIX):
            continue
        if server["birth"] and _birth(host, server["pid"]) == server["birth"]:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(server["pid"], signal.SIGKILL)
        log = host.read(server["directory"] + "/log") or ""
        shutil.rmtree(server["directory"], ignore_errors=True)
        if OWN_FAULT.search(log):
            complaints.append({"id": server["id"], "detail": last_words(log)})
    return complaints


def send(host: Host, job: Job, user: str, timeout: float) -> Result:
    lacking = lacks(user, PROGRAMS[job["test"]])
    if lacking:
        return {"id": job["id"], "outcome": "not-run", "fault": "client", "detail": lacking}
    before = counters(host, job["ports"])
    done = run([*_command(host, job, user, timeout), job["address"]], timeout + 10, cwd="/")
    # The kernel caches hardware counters for 10 ms.
    time.sleep(0.05)
    after = counters(host, job["ports"])
    result = judge(job, done.rc, done.out + done.err, timeout)
    if before and after and all(after[way] >= before[way] for way in ("sent", "received")):
        sent, received = after["sent"] - before["sent"], after["received"] - before["received"]
        result.update(confirm(job, result, {"sent": sent, "received": received, "unit": after["unit"]}))
    if job["test"] == "ping" and result["outcome"] == "failed":
        small: Job = {**job, "mtu": SMALL_PING}
        done = run([*_command(host, small, user, timeout), job["address"]], timeout + 10, cwd="/")
        if judge(small, done.rc, done.out + done.err, timeout)["outcome"] == "passed":
            result["small_passes"], result["detail"] = True, f"{result['detail']}; small pings pass"
    return result


def judge(job: Job, status: int, output: str, timeout: float) -> Result:
    """Success is the program's own result line, never its exit status alone."""
    result: Result = {"id": job["id"], "outcome": "failed"}
    if job["test"] == "ping":
        found = re.search(r"(\d+) packets transmitted, (\d+) received", output)
        # The first packet may be lost while the neighbour is resolved.
        if found and int(found.group(2)) >= PINGS - 1:
            return {**result, "outcome": "passed"}
        if found:
            text = f"{found.group(2)} of {found.group(1)} pings of {job['mtu']} bytes came back"
            return {**result, "detail": text}
    elif job["test"] == "pingpong":
        if status == 0 and re.search(r"^\d+ iters in ", output, re.M):
            return {**result, "outcome": "passed"}
    else:
        found = re.search(r"^\s*\d+\s+[1-9]\d*\s+[\d.]+\s+([\d.]+)\s+[\d.]+\s*$", output, re.M)
        if status == 0 and found:
            # perftest prints 0.00 for writes that did complete when it cannot time the processor's clock.
            return {**result, "outcome": "passed", "gbps": float(found.group(1)) or None}
    own = status not in KILLED and OWN_FAULT.search(output)
    return {**result, "detail": why_failed(status, output, timeout), "fault": "client" if own else None}


def why_failed(status: int, output: str, timeout: float) -> str:
    if status in KILLED:
        return f"it hung, and was stopped after {timeout:g} s"
    return last_words(output) or f"it ended with status {status} and no result"


def confirm(job: Job, result: Result, moved: Moved) -> Result:
    """Whether the port counted at least what the test must have sent and received."""
    text = f"the port sent {moved['sent']} and received {moved['received']} {moved['unit']}"
    if result["outcome"] != "passed":
        return {} if result.get("fault") else {"detail": f"{result['detail']}; {text}"}
    if job["test"] == "ping":
        packets, size, answered = PINGS - 1, job["mtu"], True
    else:
        # A write is answered by acknowledgements only. At least one message of 64 KiB went out.
        answered = job["test"] == "pingpong"
        packets, size = (EXCHANGES, MESSAGE_BYTES) if answered else (16, 4096)
    least = packets * (size if moved["unit"] == "bytes" else 1)
    if moved["sent"] >= least and (moved["received"] >= least or not answered):
        return {"counted": True}
    return {
        "counted": False,
        "outcome": "detour",
        "fault": "client" if moved["sent"] < least else "server",
        "detail": f"it passed, but {text}, where at least {least} were due",
    }
