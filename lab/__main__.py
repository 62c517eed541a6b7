# SPDX-License-Identifier: GPL-3.0-or-later
"""python -m lab: build the image, run the demo, or run steps on a fresh lab."""

from __future__ import annotations

import argparse
import functools
import runpy
import shlex
import signal
import sys
from pathlib import Path

from .cluster import Lab
from .common import LabError, say
from .demo import demo
from .image import Image
from .snapshot import Snapshot


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m lab", description="QEMU VMs on a software InfiniBand fabric.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("build", help="fill the cache; other commands do so when they must")
    commands.add_parser("demo", help="take two bare VMs to a working fabric with site.yml")
    run = commands.add_parser("run", help="start a fresh lab, take the steps in the order given, and stop it")
    run.add_argument("--nodes", type=int, default=2)
    run.add_argument("--rails", type=int, default=1)
    run.add_argument("--one-subnet", action="store_true", help="cable every rail to the same switch")
    run.add_argument("-i", "--inventory", type=Path, help="for --play; by default every node is in ib_nodes")
    run.set_defaults(steps=[])
    for name, value, text in [
        ("play", "'PLAYBOOK [OPTIONS]'", "run ansible-playbook"),
        ("sh", "COMMAND", "run shell text on every node"),
        ("script", "FILE", "run a Python file, with the lab in the variable `lab`"),
    ]:
        run.add_argument(
            f"--{name}",
            dest="steps",
            action="append",
            type=functools.partial(lambda step, given: (step, given), name),
            metavar=value,
            help=text,
        )
    for name, text in [
        ("bring-up", "make a working fabric without the collection"),
        ("reboot", "reboot every node"),
        ("wait", "print how to reach the nodes, and wait for Ctrl-C"),
    ]:
        run.add_argument(f"--{name}", dest="steps", action="append_const", const=(name, ""), help=text)
    return parser


def _step(lab: Lab, kind: str, value: str, inventory: Path | None) -> bool:
    if kind == "play":
        playbook, *options = shlex.split(value) or [""]
        path = Path(playbook).resolve() if Path(playbook).is_file() else playbook
        return lab.play(path, inventory, *options, check=False, show=True).rc == 0
    if kind == "sh":
        results = lab.each(lambda node: node.run(value, check=False, timeout=1200))
        for node, result in zip(lab, results, strict=True):
            print(f"--- {node.name}, exit status {result.rc}\n{result.stdout}{result.stderr}", end="", flush=True)
        return not any(result.rc for result in results)
    if kind == "script":
        runpy.run_path(value, {"lab": lab})
    elif kind == "bring-up":
        lab.bring_up()
    elif kind == "reboot":
        lab.reboot()
    else:
        print(*(f"{node.name}: {shlex.join(node.ssh)}" for node in lab), sep="\n")
        print(f"Ansible: -i {lab.connections} -i YOUR-INVENTORY", flush=True)
        signal.pause()
    return True


def _run(options: argparse.Namespace) -> int:
    inventory = options.inventory and options.inventory.resolve()
    for path in [inventory, *(Path(value) for kind, value in options.steps if kind == "script")]:
        if path and not path.exists():
            raise LabError(f"{path} does not exist.")
    passed = True
    with Lab(options.nodes, options.rails, options.one_subnet) as lab:
        for kind, value in options.steps or [("wait", "")]:
            say(f"{kind} {value}")
            passed &= _step(lab, kind, value, inventory)
    return 0 if passed else 1


def main() -> int:
    options = _parser().parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if options.command == "run":
            return _run(options)
        if options.command == "demo":
            demo()
        else:
            say(f"the cache is ready in {Snapshot(Image().build()).build().image.directory}")
    except LabError as error:
        print(f"lab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
