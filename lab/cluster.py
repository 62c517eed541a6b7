# SPDX-License-Identifier: GPL-3.0-or-later
"""A running lab: fresh VMs on a fabric, for as long as a `with` block lasts."""

from __future__ import annotations

import contextlib
import itertools
import json
import signal
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import yaml

from . import pci, qemu
from .common import PROJECT, LabError, say
from .fabric.network import Network
from .image import Image
from .lock import turn
from .node import Node
from .playbook import Play, run_playbook
from .snapshot import Snapshot

T = TypeVar("T")
MOST_NODES, MOST_RAILS = 6, 8


def _interrupt(number: int, frame: object) -> None:
    raise KeyboardInterrupt


class Lab:
    """`nodes` VMs named node1, node2..., each with `rails` adapters. A rail is a subnet, unless `one_subnet`.

    With `pci`, the adapters have PCI parents, as `pci.py` lays them out.
    """

    def __init__(
        self, nodes: int = 2, rails: int = 1, one_subnet: bool = False, debian: int = 12, pci: bool = False
    ) -> None:
        if not (1 <= nodes <= MOST_NODES and 0 <= rails <= MOST_RAILS):
            raise LabError(f"A lab has 1 to {MOST_NODES} nodes and 0 to {MOST_RAILS} rails, not {nodes} and {rails}.")
        self.size, self.rails, self.one_subnet, self.pci = nodes, rails, one_subnet, pci
        self.nodes: list[Node] = []
        self._image = Image(debian)
        self._stack = contextlib.ExitStack()
        self._numbers = itertools.count(1)

    def __enter__(self) -> Lab:
        snapshot = Snapshot(self._image.build()).build()
        with contextlib.ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGTERM, signal.SIGHUP):
                    if signal.getsignal(number) == signal.SIG_DFL:
                        stack.callback(signal.signal, number, signal.signal(number, _interrupt))
            stack.enter_context(turn())
            self._start(stack, snapshot)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()
        say("stopped")

    def _start(self, stack: contextlib.ExitStack, snapshot: Snapshot) -> None:
        say(f"starting {self.size} VMs with {snapshot.accel.upper()}")
        self.directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ibstack-lab-")))
        network = stack.enter_context(contextlib.closing(Network(self.size, self.rails, self.one_subnet)))
        self.nodes = []
        for index in range(self.size):
            disk = qemu.overlay(snapshot.disk, self.directory / f"node{index + 1}.qcow2")
            cards = [network.lan[index].far_end, network.wires[index].far_end]
            memory, hardware = (None, pci.hardware(self.rails)) if self.pci else (snapshot.memory, [])
            machine = qemu.Machine(self._image, snapshot.accel, disk, cards, memory, hardware)
            stack.callback(machine.stop)
            self.nodes.append(Node(index, self.rails, machine, network, self._image, self.directory, self.pci))
            stack.callback(self.nodes[-1].disconnect)
        hosts = "".join(f"{node.address} {node.name}\n" for node in self)
        self.each(lambda node: node.take_identity(hosts))
        self.connections = self._file({"all": {"hosts": {node.name: node.connection() for node in self}}})
        say("ready")

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes)

    def __getitem__(self, name: str) -> Node:
        for node in self:
            if node.name == name:
                return node
        raise LabError(f"The lab has no {name}, only {', '.join(node.name for node in self)}.")

    @property
    def kernels(self) -> list[str]:
        """The release that the VMs start with, then the newer one in the pool."""
        return self._image.debian.kernels

    def each(self, action: Callable[[Node], T], nodes: Iterable[Node] | None = None) -> list[T]:
        """Do something on all nodes at once."""
        pool = ThreadPoolExecutor(self.size)
        try:
            return list(pool.map(action, nodes or self))
        finally:
            pool.shutdown(wait=False)  # After Ctrl-C the threads end when their VMs do.

    def reboot(self, *names: str) -> None:
        say(f"rebooting {', '.join(names) or 'every VM'}")
        self.each(Node.reboot, [self[name] for name in names])

    def bring_up(self) -> None:
        """Make a working fabric by hand, until the next boot: opensm on node1, and 10.(254 - rail).0.x on each rail."""

        def load(node: Node) -> None:
            if node.index == 0:
                node.install_opensm()
            node.install("infiniband-diags")
            node.run("modprobe --all ib_umad ib_ipoib")
            for rail in range(self.rails):
                node.run(f"ip address add 10.{254 - rail}.0.{node.number}/16 dev ib{rail} && ip link set ib{rail} up")

        self.each(load)
        for rail in range(1 if self.one_subnet else self.rails):
            options = f"--guid {self.nodes[0].guid(rail)} --log_file /var/log/opensm{rail}.log"
            self.nodes[0].run(f"systemd-run --unit lab-opensm{rail} opensm {options}")
        for node, rail in itertools.product(self, range(self.rails)):
            node.wait_until(f"grep 1 /sys/class/net/ib{rail}/carrier", 120)

    def play(
        self,
        playbook: str | Path | list[Any],
        inventory: dict[str, Any] | str | Path | None = None,
        *arguments: str,
        extra_vars: dict[str, Any] | None = None,
        environment: dict[str, str] | None = None,
        check: bool = True,
        show: bool = False,
    ) -> Play:
        """Run a playbook (a path from the checkout, a collection's name, or plays) on an inventory (data, YAML text
        or a Path; by default every node is in ib_nodes). The lab adds the variables that reach the VMs."""
        if inventory is None:
            inventory = {"ib_nodes": {"hosts": {node.name: None for node in self}}}
        hosts = PROJECT / inventory if isinstance(inventory, Path) else self._file(inventory)
        words = ["-i", str(self.connections), "-i", str(hosts), *arguments]
        words += ["-e", json.dumps(extra_vars)] if extra_vars else []
        words += [str(self._file(playbook) if isinstance(playbook, list) else playbook)]
        result = run_playbook(words, show=show, environment=environment or {})
        if check and result.rc:
            raise LabError(f"ansible-playbook exited with {result.rc}" + ("." if show else f":\n{result.output}"))
        return result

    def _file(self, content: object) -> Path:
        path = self.directory / f"ansible{next(self._numbers)}.yml"
        path.write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False))
        return path
