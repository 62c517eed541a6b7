"""ibstack-check on a made-up GPU node with 8 rails, against `python3 -c pass`: python -m bench.check."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "collections"))

from tests.support.checked_host import CheckedHost
from tests.support.sysfs import Tree, pcie

RAILS, OTHER_PCI_FUNCTIONS = 8, 150
# As many as a ConnectX-7 has.
KEYS, COUNTERS, HARDWARE_COUNTERS = 128, 21, 24
# The commands take turns, so that a busy moment of the machine costs each the same.
METER = """
import json, os, statistics, sys, time
commands = json.loads(sys.argv[1])
seconds = {name: [] for name in commands}
output = [(os.POSIX_SPAWN_OPEN, 1, "/run/said", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)]
for turn in range(31):
    for name, argv in commands.items():
        if name == "cold":
            os.unlink("/run/ibstack-check/stack")
        start = time.perf_counter()
        _pid, status, usage = os.wait4(os.posix_spawn(argv[0], argv, {}, file_actions=output), 0)
        seconds[name].append((time.perf_counter() - start, usage.ru_utime + usage.ru_stime))
        if status:
            sys.exit(f"{argv} failed: {open('/run/said').read()}")
print(json.dumps({name: list(map(statistics.median, zip(*each))) for name, each in seconds.items()}))
"""


def node(directory: Path) -> tuple[Tree, str]:
    """The host, and the shell text that gives its interfaces their addresses."""
    tree, shell = Tree(directory), ""
    for rail in range(RAILS):
        bridges = {f"0000:{0x10 * (rail + 1) + hop:02x}:00.0": pcie() for hop in range(3)}
        slot = tree.pci(f"0000:{0x10 * (rail + 1) + 3:02x}:00.0", bridges=bridges)
        tree.pci(f"0000:{0x10 * (rail + 1) + 4:02x}:00.0", "0x030200", "nvidia", bridges, vendor="0x10de")
        more = {f"counter_{number}": 1 for number in range(COUNTERS - 6)}
        port = tree.adapter(f"mlx5_{rail}", slot).port(("0xffff", *["0x0000"] * (KEYS - 2)), more)
        tree.files(f"{port.directory}/hw_counters", {f"counter_{number}": 0 for number in range(HARDWARE_COUNTERS)})
        address = f"10.{rail}.0.1/16"
        port.interface(f"ib{rail}", [address], ifindex=100 + rail, iflink=100 + rail)
        tree.write(f"/etc/systemd/network/ib{rail}.network", f"[Match]\nName=ib{rail}\n[Network]\nAddress={address}")
        shell += f"ip link add ib{rail} index {100 + rail} type bridge; ip address add {address} dev ib{rail}\n"
    for number in range(OTHER_PCI_FUNCTIONS):
        tree.pci(f"0000:ff:{number // 8:02x}.{number % 8}", "0x088000", None, {}, vendor="0x8086")
    return tree, shell


def main() -> None:
    # In memory, as sysfs is.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as capture, tempfile.TemporaryDirectory() as directory:
        tree, shell = node(Path(directory))
        shutil.copytree(directory, capture, symlinks=True, dirs_exist_ok=True)
        tree.write("/var/lib/dpkg/status", Path("/var/lib/dpkg/status").read_text())
        tree.path("/capture").mkdir()
        shell += (
            f'mount --bind /proc "$0/proc"; mount --bind {capture} "$0/capture"; mount --bind {capture}/sys "$0/sys"\n'
        )
        shell += 'mount -t tmpfs run "$0/run"'
        interfaces = [{"name": f"ib{rail}", "address": f"10.{rail}.0.1/16"} for rail in range(RAILS)]
        host = CheckedHost(tree, more=shell, ipoib_interfaces=interfaces, ib_health_expect={"ports": RAILS})
        if host.report()["ports_active"] != RAILS:
            raise RuntimeError(f"the command did not see every rail: {host.run().stdout}")
        command = "/usr/local/sbin/ibstack-check"
        commands = {
            "floor": ["/usr/bin/python3", "-c", "pass"],
            "text": [command],
            "json": [command, "--format", "json"],
            "prometheus": [command, "--format", "prometheus", "--output", "/run/ibstack.prom"],
            "cold": [command],
            "root": [command, "--root", "/capture"],
        }
        said = subprocess.run(
            host.argv("python3", "-c", METER, json.dumps(commands)), stdout=subprocess.PIPE, check=True
        )
    seconds = json.loads(said.stdout)
    wall_floor, cpu_floor = seconds.pop("floor")
    titles = {"cold": "text, with the driver stack read again", "root": "text, on a copy with --root"}
    print(f"python3 -c pass: {wall_floor * 1000:.1f} ms, {cpu_floor * 1000:.1f} ms of CPU")
    for name, (wall, cpu) in seconds.items():
        print(
            f"ibstack-check on {RAILS} rails, {titles.get(name, name)}: {wall * 1000:.1f} ms, "
            f"{wall / wall_floor:.1f}x the time, {cpu / cpu_floor:.1f}x the CPU"
        )


if __name__ == "__main__":
    main()
