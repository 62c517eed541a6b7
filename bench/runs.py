"""Playbooks against the floor, over ssh: python -m bench.runs [lab] [names] [serial] [plain] [scale]."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import ansible_mitogen

from lab import Lab
from tests.support.containers import Cluster, image

from .meter import median, play

FLOOR, PLAIN = "bench/ping.yml", "bench/plain.yml"
MITOGEN = {
    "ANSIBLE_STRATEGY_PLUGINS": str(Path(ansible_mitogen.__file__).parent / "plugins/strategy"),
    "ANSIBLE_STRATEGY": "mitogen_linear",
}
VARIANTS = {"Mitogen": MITOGEN, "no pipelining": {"ANSIBLE_PIPELINING": "0"}, "5 forks": {"ANSIBLE_FORKS": "5"}}


def write(path: Path, inventory: dict[str, Any]) -> Path:
    path.write_text(json.dumps(inventory))
    return path


def compare(label: str, *inventories: Path, doctor: bool = False) -> None:
    floor, site = median(FLOOR, *inventories), median("site.yml", *inventories)
    line = f"{label}: floor {floor.wall:.2f} s, {floor.cpu:.2f} s of CPU; site.yml {site.wall / floor.wall:.2f}x the "
    line += f"wall time, {site.cpu / floor.cpu:.2f}x the CPU, {site.tasks} tasks"
    if doctor:
        line += f"; doctor.yml {median('playbooks/doctor.yml', *inventories).wall / floor.wall:.1f}x the floor"
    print(line, flush=True)


def lab() -> None:
    """Real ports, so the node checks run."""
    for rails in (1, 8):
        with Lab(nodes=2, rails=rails, one_subnet=True) as vms:
            vms.each(lambda node: node.install("python3-apt"))
            interfaces = [{"name": f"ib{rail}", "network": f"10.{254 - rail}.0.0/24"} for rail in range(rails)]
            variables = {"ipoib_backend": "networkd", "ipoib_interfaces": interfaces}
            inventory = {
                "ib_nodes": {"hosts": {"node[1:2]": None}, "vars": variables},
                "ib_subnet_managers": {"hosts": {"node1": None}},
            }
            files = vms.connections, write(vms.directory / "b.json", inventory)
            preview, first = play("site.yml --check", *files), play("site.yml", *files)
            print(f"2 VMs, {rails} rail(s): {preview.tasks} tasks under --check, {first.tasks} in the first run")
            compare(f"2 VMs, {rails} rail(s)", *files, doctor=True)


def container() -> Cluster:
    return Cluster({"n1": image("debian12", install="python3-apt")})


def many_names(cluster: Cluster, count: int, rails: int) -> Path:
    """The names share the container's files, so their interfaces have no address."""
    node = cluster["n1"]
    node.run("printf 'MaxSessions 200\\nMaxStartups 200\\n' >/etc/ssh/sshd_config.d/bench.conf; systemctl restart ssh")
    variables = {"ib_activate": False, "ipoib_backend": "networkd", **node.connection()}
    del variables["ansible_pipelining"]  # ansible.cfg decides.
    variables["ipoib_interfaces"] = [{"name": f"ib{rail}"} for rail in range(rails)]
    hosts = dict.fromkeys(f"cn{number:04}" for number in range(1, count + 1))
    return write(cluster.directory / f"{count}.json", {"ib_nodes": {"hosts": hosts, "vars": variables}})


def names() -> None:
    """Enough hosts for the controller's cost to show."""
    for rails in (1, 8):
        with container() as cluster:
            play("site.yml", many_names(cluster, 1, rails))
            compare(f"20 names, {rails} rail(s)", many_names(cluster, 20, rails))


def plain() -> None:
    """Against a playbook of one task for each step, and under other settings of Ansible."""
    for rails in (1, 8):
        with container() as cluster:
            for playbook in (PLAIN, "site.yml"):
                play(playbook, many_names(cluster, 1, rails))
            inventory = many_names(cluster, 20, rails)
            shipped = median("site.yml", inventory).wall
            play(PLAIN, inventory)
            ratio = median(PLAIN, inventory, runs=1).wall / shipped
            print(f"20 names, {rails} rail(s): the plain playbook takes {ratio:.1f}x site.yml", flush=True)
            if rails == 1:
                # It takes the plain playbook's files over, which shows that Mitogen can change a host.
                if not play("site.yml", many_names(cluster, 1, rails), **MITOGEN).changed:
                    raise RuntimeError("site.yml changed nothing under Mitogen")
                for label, settings in VARIANTS.items():
                    ratio = median("site.yml", inventory, **settings).wall / shipped
                    print(f"20 names, 1 rail: with {label} site.yml takes {ratio:.2f}x the time", flush=True)


def scale() -> None:
    with container() as cluster:
        play("site.yml", many_names(cluster, 1, 1))
        for playbook in (FLOOR, "site.yml"):
            small, large = (play(playbook, many_names(cluster, count, 1), memory=True) for count in (100, 1000))
            print(
                f"{playbook}: controller CPU a host: {small.cpu * 10:.0f} ms at 100, {large.cpu:.0f} ms at 1,000 "
                f"({large.cpu / small.cpu / 10:.2f}x); at 1,000: {large.wall:.0f} s, {large.peak_mib:.0f} MiB",
                flush=True,
            )


def serial() -> None:
    """Under --check every host has work in every batch, and the names can share the container."""
    with container() as cluster:
        run = "site.yml --check --tags rdma_tuning -e ib_serial=10"
        small, large = (play(run, many_names(cluster, count, 1)).cpu / count * 1000 for count in (40, 400))
        print(f"ib_serial 10: controller CPU a host: {small:.0f} ms at 40, {large:.0f} at 400 ({large / small:.2f}x)")


if __name__ == "__main__":
    parts = {"lab": lab, "names": names, "serial": serial, "plain": plain, "scale": scale}
    for part in sys.argv[1:] or parts:
        parts[part]()
