"""Many hosts in one container, under a real slurmctld.

Each name has its own Python, which starts in a mount namespace with that host's sysfs and /var/lib/ibstack.
The adapters are directories, /boot is empty as on a diskless host, and no slurmd runs. slurmctld is hidden from
them, since a host that runs it is a batch of its own, unless a test creates /hosts/<name>/controller.
"""

import json
import subprocess

from tests.support import slurm
from tests.support.containers import REPOSITORY, Container, Run, environment, image
from tests.support.sysfs import Tree

PYTHON = """#!/bin/sh
exec unshare --mount sh -ec '
for path in boot sys dev/infiniband var/lib/ibstack; do [ ! -e "$0/$path" ] || mount --bind "$0/$path" "/$path"; done
[ -e "$0/controller" ] || for pid in $(pgrep -x slurmctld); do mount --bind /dev/null "/proc/$pid/comm"; done
exec {python} "$@"' {root} "$@"
"""
# It loads a module that is on disk, by making its directory in the made-up sysfs. Questions go to the real program.
MODPROBE = """#!/bin/sh
for word; do case $word in -a | --all) ;; -*) exec /sbin/modprobe "$@" ;; esac; done
for word; do case $word in -*) ;; *) modinfo "$word" >/dev/null && mkdir -p "/sys/module/$word" || exit 1 ;; esac; done
"""
# A change that notes its batch and what Slurm says meanwhile. It hangs or fails on request.
CHANGE = """
- name: Flash the firmware
  ansible.builtin.shell: |
    echo "{{ inventory_hostname }} {{ ansible_play_batch | join(',') }} $(sinfo -h -n {{ inventory_hostname }} -o %T)" \
      >> /hosts/changes
    while [ -e /hosts/{{ inventory_hostname }}/hang ]; do sleep 0.5; done
    ! [ -e /hosts/{{ inventory_hostname }}/fail ] || { echo 'the "flash" chip is locked' >&2; exit 1; }
"""


def make_live(node, directory, seed):
    """Let a container of the RHEL family pass for a live host with an adapter. Gives its inventory variables."""
    tree = Tree(directory, seed)
    tree.adapter().port()
    tree.netdev("eth0", ifindex=node.read("/sys/class/net/eth0/ifindex").strip())
    tree.write("/python", PYTHON.format(root="/host", python="/usr/bin/python3"), 0o755)
    node.put(directory, "/host")
    node.write("/usr/local/sbin/modprobe", MODPROBE, 0o755)
    node.run("mkdir -p /dev/infiniband; dnf -qy install rdma-core kernel-$(uname -r)")
    return {"ansible_python_interpreter": "/host/python", "ib_activate": True, "ib_health_wait": 0}


class SimulatedHosts:
    """Slurm knows `count` compute hosts and none of the `servers`. `path` and `python` choose other programs."""

    packages = "slurmctld slurm-client munge"

    def __init__(self, count, directory, servers=(), path=None, python=None):
        self.nodes = [f"cn{number:02}" for number in range(1, count + 1)]
        self.names = [*servers, *self.nodes]
        self.directory, self.python = directory, python
        self.environment = environment(PATH=path) if path else environment()
        self.unreachable = set()

    def __enter__(self):
        volumes = [f"--volume={self.python.parents[1]}:{self.python.parents[1]}:ro"] if self.python else []
        self.box = Container.start("box", image("debian12", install=self.packages), volumes)
        try:
            self._furnish()
        except BaseException:
            self.box.stop()
            raise
        return self

    def __exit__(self, *error):
        self.box.stop()

    def _furnish(self):
        for seed, name in enumerate(self.names, 1):
            tree = Tree(self.directory / "hosts" / name, seed)
            tree.adapter().port()
            for directory in ("/boot", "/var/lib/ibstack"):
                tree.path(directory).mkdir(parents=True)
            tree.write("/python", PYTHON.format(root=f"/hosts/{name}", python=self.python or "/usr/bin/python3"), 0o755)
        self.box.put(self.directory / "hosts", "/hosts")
        addresses = "NodeAddr=" + ",".join(["127.0.0.1"] * len(self.nodes))
        self.box.write("/etc/slurm/slurm.conf", slurm.configuration("box(127.0.0.1)", self.nodes, 0, addresses))
        self.box.run("mkdir -p /dev/infiniband /var/lib/ibstack; : > /hosts/changes; systemctl restart munge slurmctld")
        self.wait_for_slurm()
        (self.directory / "change.yml").write_text(CHANGE)

    def wait_for_slurm(self):
        self.box.run("for try in $(seq 60); do scontrol ping | grep -q UP && exit; sleep 0.5; done; exit 1")

    def command(self, *args, **variables):
        """upgrade.yml with the change above. The tag leaves out the roles, whose files the hosts would share."""
        hosts = {name: {"ansible_python_interpreter": f"/hosts/{name}/python"} for name in self.names}
        for name in self.unreachable:
            hosts[name] |= {"ansible_ssh_executable": str(self.dead_ssh())}
        hooks = {"change": str(self.directory / "change.yml"), **variables.pop("hooks", {})}
        usual = {"ib_rollout_name": "firmware-2", "ib_rollout_hooks": hooks, "ib_health_wait": 0}
        group = {"hosts": hosts, "vars": self.box.connection() | usual | variables}
        inventory = self.directory / "inventory.json"
        inventory.write_text(json.dumps({"ib_nodes": group}))
        options = ["-i", str(inventory), "--forks", "5", "--tags", "ib_health", *args]
        return ["ansible-playbook", "playbooks/upgrade.yml", *options]

    def dead_ssh(self):
        path = self.directory / "dead-ssh"
        path.write_text("#!/bin/sh\necho 'ssh: connect to host: No route to host' >&2\nexit 255\n")
        path.chmod(0o755)
        return path

    def start(self, *args, **variables):
        return subprocess.Popen(
            self.command(*args, **variables), cwd=REPOSITORY, env=self.environment, text=True, start_new_session=True,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        )  # fmt: skip

    def upgrade(self, *args, **variables):
        with self.start(*args, **variables) as process:
            output = process.communicate()[0]
        print(output)
        return Run(process.returncode, output)

    def batches(self):
        """The batches that have been changed since the last call. Every node was drained while it changed."""
        rows = [line.split() for line in self.box.run("cat /hosts/changes; : > /hosts/changes").stdout.splitlines()]
        assert all(row[-1].startswith("drained") for row in rows if row[0] in self.nodes), rows
        batches = [batch.split(",") for batch in dict.fromkeys(row[1] for row in rows)]
        assert sorted(row[0] for row in rows) == sorted(host for batch in batches for host in batch)
        return batches

    def out_of_service(self):
        return slurm.out_of_service(self.box)
