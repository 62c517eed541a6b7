# SPDX-License-Identifier: GPL-3.0-or-later
"""From ibnetdiscover's text to the report, against an empty playbook: python -m bench.fabric [FILE]

The runs take turns and the best of each counts, so a busy machine slows all of them alike.
"""

from __future__ import annotations

import argparse
import gzip
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
CAPTURE = ROOT.parent / "shared/data/fabric/ibnetdiscover-hdr-400sw.txt.gz"
EMPTY = "- hosts: localhost\n  gather_facts: false\n  tasks: []\n"
TARGET_AGAINST_EMPTY, TARGET_TENFOLD = 3, 12
ADAPTERS = 1_000, 10_000
# The same work without Ansible, whose start-up would hide how the work itself grows. It prints what it used.
ALONE = """
import re, sys, time
from pathlib import Path
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core import bulk
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric import engine, files, fleet
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._report import document, output, page, terminal
def used():
    peak = re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]
    return time.monotonic(), time.process_time(), int(peak) / 1024
before = used()
with bulk.without_collector():
    cluster = fleet.Fleet(subnets=[fleet.Subnet("fabric", files.read(Path(sys.argv[1]))["fabric"])])
    cluster.pattern_wanted, cluster.plan_files = True, sys.argv[3:]
    report = document.build(cluster, engine.diagnose(cluster), "now")
    terminal.summary(report)
    output.write_reports(report, Path(sys.argv[2]))
    output.write_cabling(cluster, Path(sys.argv[2]))
    after = used()
print(*(end - start for end, start in zip(after, before)))
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def source(path: Path) -> tuple[str, str]:
    if path.exists():
        data = path.read_bytes()
        return path.name, (gzip.decompress(data) if path.suffix == ".gz" else data).decode(errors="replace")
    from tests.support.fabrics import three_tiers

    return "a generated three-tier fabric", three_tiers().text()


def tenfold(text: str) -> str:
    """Ten copies in one discovery, each with its own GUIDs and names."""
    body = re.sub(r"(?m)^# Initiated.*$", "", text)
    guid = re.compile(r"(?<=[SH]-)[0-9a-f]{16}|(?<=guid=0x)[0-9a-f]+|(?<=\()[0-9a-f]+(?=\))")
    name = re.compile(r'((?:# |lmc \d+ )"(?:MF0;)?)(?!MT\d|Mellanox)')

    def copy(number: int) -> str:
        renumbered = guid.sub(lambda match: f"{int(match[0], 16) ^ number << 44:016x}", body)
        return name.sub(rf"\g<1>{'abcdefghij'[number]}", renumbered)

    return "\n".join(copy(number) for number in range(10))


def miscabled(adapters: int, directory: Path) -> None:
    """Units of 25 hosts with 8 rails, and their plan. Each has a swap, a missing port and a missing uplink."""
    from tests.support import cabling

    units = adapters // 200
    fabric = cabling.railed(units, hosts=25, rails=8, spines=25, trunk=1, own_spines=True)
    (directory / f"{adapters}.csv").write_text(cabling.as_csv(fabric))
    for unit in range(units):
        cabling.swap(fabric, *((f"cn{unit * 25 + 1:03} mlx5_{rail}", 1) for rail in (0, 1)))
        fabric.unplug(f"cn{unit * 25 + 2:03} mlx5_2")
        fabric.unplug(f"leaf{unit + 1}-{unit % 8}", 50)
    (directory / f"{adapters}.txt").write_text(fabric.text())


def prepare(path: Path, directory: Path) -> tuple[str, int]:
    sys.path.insert(0, str(ROOT / "collections"))
    for adapters in ADAPTERS:
        miscabled(adapters, directory)
    name, text = source(path)
    (directory / "empty.yml").write_text(EMPTY)
    (directory / "1.txt").write_text(text)
    (directory / "10.txt").write_text(tenfold(text))
    with open(directory / "huge.txt", "wb") as huge:
        huge.truncate(2**30)
    return name, len(re.findall(r"(?m)^Ca\s*\d", text))


def measure(argv: list[str], directory: Path, expected: str) -> tuple[Cost, str]:
    env = {**os.environ, "ANSIBLE_CONFIG": str(ROOT / "ansible.cfg"), "PYTHONPATH": str(ROOT / "collections")}
    with open(directory / "log", "w+", encoding="utf-8") as log:
        started = time.monotonic()
        process = subprocess.Popen(argv, cwd=directory, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _pid, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if not re.search(expected, output):
        sys.exit(f"{' '.join(argv)[:200]} did not print {expected!r}:\n{output}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024), output


def run_all(directory: Path, adapters: int, repeats: int) -> dict[str, Cost]:
    def report(name: str, expected: str, plan: str = "") -> Cost:
        variables = f"ib_fabric_file={name} ib_fabric_plan={plan}"
        argv = ["ansible-playbook", str(ROOT / "playbooks/report.yml"), "-e", variables]
        return measure(argv, directory, expected)[0]

    def alone(name: str, *plan: str) -> Cost:
        output = measure([sys.executable, "-c", ALONE, name, "alone", *plan], directory, r"^[\d. ]+$")[1]
        return Cost(*map(float, output.split()))

    runs = {
        "empty playbook": lambda: measure(["ansible-playbook", "empty.yml"], directory, "PLAY RECAP")[0],
        "report.yml": lambda: report("1.txt", rf"(?s) {adapters:,} adapters.*report\.html"),
        "report.yml, tenfold": lambda: report("10.txt", rf"(?s) {adapters * 10:,} adapters.*report\.html"),
        "without Ansible": lambda: alone("1.txt"),
        "without Ansible, tenfold": lambda: alone("10.txt"),
        "refusal of a 1 GiB file": lambda: report("huge.txt", "larger than the limit"),
    }
    for size in ADAPTERS:
        fabric, plan, faults = f"{size}.txt", f"{size}.csv", size // 200 * 3
        runs |= {
            f"pattern, {size:,} adapters": partial(report, fabric, f"InfiniBand: {faults} warnings"),
            f"plan, {size:,} adapters": partial(report, fabric, f"InfiniBand: {faults} errors", plan),
            f"pattern without Ansible, {size:,} adapters": partial(alone, fabric),
            f"plan without Ansible, {size:,} adapters": partial(alone, fabric, plan),
        }
    costs = [[run() for run in runs.values()] for _turn in range(repeats)]
    return {name: Cost(*map(min, *taken, taken[0])) for name, *taken in zip(runs, *costs, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=CAPTURE, help="plain ibnetdiscover output")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.file != CAPTURE and not arguments.file.is_file():
        parser.error(f"there is no file {arguments.file}")
    with tempfile.TemporaryDirectory(prefix="ibstack-bench-") as scratch:
        directory = Path(scratch)
        # A child's peak memory starts at its parent's, so this process must stay small.
        with ProcessPoolExecutor(1) as helper:
            name, adapters = helper.submit(prepare, arguments.file, directory).result()
        best = run_all(directory, adapters, arguments.repeats)

    print(f"Fabric report: {name}, {adapters:,} adapters, best of {arguments.repeats}\n")
    print("| Run | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|")
    for run, cost in best.items():
        print(f"| {run} | {cost.seconds:.2f} | {cost.cpu_seconds:.2f} | {cost.megabytes:.0f} |")
    print("\n| Ratio | Time | CPU time | Memory | Target | Met |\n|---|---|---|---|---|---|")
    for one, other, target in (
        ("report.yml", "empty playbook", TARGET_AGAINST_EMPTY),
        ("report.yml, tenfold", "report.yml", TARGET_TENFOLD),
        ("without Ansible, tenfold", "without Ansible", TARGET_TENFOLD),
        *(
            (f"{run}, {ADAPTERS[1]:,} adapters", f"{run}, {ADAPTERS[0]:,} adapters", TARGET_TENFOLD)
            for run in ("pattern", "plan", "pattern without Ansible", "plan without Ansible")
        ),
    ):
        ratios = [a / b for a, b in zip(best[one], best[other], strict=True)]
        met = max(ratios) <= target
        print(f"| {one} / {other} | {' | '.join(f'{r:.1f}' for r in ratios)} | {target} | {'yes' if met else 'NO'} |")


if __name__ == "__main__":
    main()
