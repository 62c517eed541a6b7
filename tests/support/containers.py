# SPDX-License-Identifier: GPL-3.0-or-later
"""Systemd containers that Ansible reaches over ssh, as it would reach real hosts.

with Cluster({"n1": "debian12", "n2": "el9"}) as cluster:
    assert cluster.playbook("site.yml").changed
    cluster["n1"].run("test -e /etc/rdma")

debian12 and debian13 are Debian with a pool of its real RDMA and network packages; their kernels, Open MPI, QEMU and
dapl are stand-ins. el7 to el10 (or el9.6) and sles15 are Debian 12 without apt and dpkg, with the real rpm and dnf or
zypper, that system's os-release and stand-in RPMs. There Python is 3.11, systemd is 252 and yum is dnf; there is no
SELinux or wicked, and opensm and dracut do nothing.

tests/standins/platforms.py gives each a `kernel`, for which the media have modules, and a `next_kernel`, which forces a
rebuild. A container loads no module.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

from tests.standins.platforms import platform
from tests.support import cache
from tests.support.cache import call
from tests.support.containers_debian import LIMITS, PODMAN, debian, layer, with_packages
from tests.support.containers_rpm import rpm_image

REPOSITORY = Path(__file__).resolve().parents[2]
SUITES = {"debian12": "bookworm", "debian13": "trixie"}
LABEL = "ibstack.test"
LIFETIME = 2 * 3600  # then podman stops a container whose test was killed, and the next test removes it

_QUIET_BOOT = """
systemctl mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer dnf-makecache.timer e2scrub_all.timer \
  fstrim.timer getty.target console-getty.service systemd-modules-load.service systemd-binfmt.service \
  sys-kernel-debug.mount sys-kernel-tracing.mount sys-kernel-config.mount proc-sys-fs-binfmt_misc.automount
rm -f /etc/update-motd.d/*
printf 'UseDNS no\\nKexAlgorithms curve25519-sha256\\n' >/etc/ssh/sshd_config.d/tests.conf
"""


def image(name, install=""):
    """The image of a platform, built on first use, with further Debian packages installed if asked.

    IBSTACK_IMAGE_<NAME> (IBSTACK_IMAGE_EL9) replaces it with any image that has systemd, sshd and Python.
    A name with a slash or colon is such an image already.
    """
    name = os.environ.get("IBSTACK_IMAGE_" + re.sub(r"\W", "_", name).upper(), name)
    if "/" in name or ":" in name:
        return name
    if name not in SUITES:
        return layer(f"{name}-node", rpm_image(platform(name), install), _QUIET_BOOT)
    parent = debian(SUITES[name], platform(name))
    return layer(f"{name}-node", with_packages(f"{name}-extra", parent, install) if install else parent, _QUIET_BOOT)


def ssh_key():
    def build(into):
        call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "ibstack tests", "-f", into / "key")

    return cache.directory("ssh", [], build, shelf="keys") / "key"


def environment(**extra):
    """For Ansible's programs: this checkout is the collection, and they come from the running virtual environment."""
    return {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "ANSIBLE_CONFIG": str(REPOSITORY / "ansible.cfg"),
        "ANSIBLE_COLLECTIONS_PATH": str(REPOSITORY / "collections"),
        "ANSIBLE_NOCOLOR": "1",
        "ANSIBLE_INJECT_FACT_VARS": "0",
        **extra,
    }


class Container:
    def __init__(self, name):
        self.name = name

    @classmethod
    def start(cls, hostname, image_name, options=()):
        """`options` go to `podman run`, such as --volume."""
        tag = image(image_name)
        stale = [f"--filter=label={LABEL}", f"--filter=until={LIFETIME}s"]
        subprocess.run([*PODMAN, "container", "prune", "--force", *stale], capture_output=True, check=False)
        node = cls(f"ibstack-{hostname}-{uuid.uuid4().hex[:8]}")
        flags = [
            "--detach",
            f"--label={LABEL}",
            f"--timeout={LIFETIME}",
            "--systemd=always",
            "--cap-add=SYS_ADMIN,NET_ADMIN,NET_RAW",
        ]
        call(
            *PODMAN,
            "run",
            f"--name={node.name}",
            f"--hostname={hostname}",
            *flags,
            *LIMITS,
            *options,
            tag,
            "/sbin/init",
        )
        try:
            node.write("/root/.ssh/authorized_keys", ssh_key().with_suffix(".pub").read_text(), 0o600)
            node.wait()
        except BaseException:
            node.stop()
            raise
        return node

    def wait(self, timeout=180):
        deadline = time.monotonic() + timeout
        question = f"timeout {timeout} systemctl is-system-running --wait"
        while (state := self.run(question, check=False).stdout.strip()) not in ("running", "degraded"):
            if time.monotonic() > deadline:
                raise TimeoutError(f"systemd in {self.name} is {state or 'silent'} after {timeout} s")
            time.sleep(0.3)
        self.run("systemctl start sshd.service 2>/dev/null || systemctl start ssh.service")

    @property
    def address(self):
        return call(*PODMAN, "inspect", "--format={{.NetworkSettings.IPAddress}}", self.name).strip()

    @property
    def gateway(self):
        """This machine's address as the container sees it: where a test's own web server listens."""
        return call(*PODMAN, "inspect", "--format={{.NetworkSettings.Gateway}}", self.name).strip()

    @property
    def _control_path(self):
        # By name: addresses are reused, and a connection to an earlier container would hang.
        return f"{tempfile.gettempdir()}/ibstack-ssh-{self.name[-8:]}"

    def connection(self):
        """The host's variables for an inventory."""
        return {
            "ansible_host": self.address,
            "ansible_user": "root",
            "ansible_ssh_private_key_file": str(ssh_key()),
            "ansible_ssh_args": f"-o ControlMaster=auto -o ControlPersist=300 -o ControlPath={self._control_path} "
            "-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR -o IdentitiesOnly=yes",
            "ansible_pipelining": True,
            "ansible_python_interpreter": "/usr/bin/python3",
        }

    def run(self, command, check=True, stdin=""):
        """Run shell text, or a list of words, as root. It does not go through the network."""
        argv = ["sh", "-c", command] if isinstance(command, str) else list(map(str, command))
        done = subprocess.run(
            [*PODMAN, "exec", "--interactive", self.name, *argv],
            input=stdin,
            capture_output=True,
            text=True,
            check=False,
        )
        if check and done.returncode:
            raise AssertionError(f"{self.name}: {command} gave {done.returncode}:\n{done.stdout}{done.stderr}")
        return done

    def read(self, path):
        return self.run(["cat", path]).stdout

    def exists(self, path):
        return self.run(["test", "-e", path], check=False).returncode == 0

    def write(self, path, text, mode=0o644):
        script = 'mkdir -p "$(dirname "$1")" && cat >"$1" && chmod "$2" "$1"'
        self.run(["sh", "-c", script, "sh", path, f"{mode:o}"], stdin=text)

    def put(self, source, target):
        """Copy a file or directory of this machine to `target`, which is its new name. /tmp and /run work too."""
        source = Path(source)
        if source.is_dir():
            data = subprocess.run(["tar", "-C", source, "-c", "."], capture_output=True, check=True).stdout
            script = 'mkdir -p "$1" && tar -C "$1" -x'
        else:
            data = source.read_bytes()
            script = f'mkdir -p "$(dirname "$1")" && cat >"$1" && chmod {source.stat().st_mode & 0o777:o} "$1"'
        argv = [*PODMAN, "exec", "--interactive", self.name, "sh", "-c", script, "sh", str(target)]
        subprocess.run(argv, input=data, check=True)

    def hang_up(self):
        """End Ansible's shared ssh connection."""
        if os.path.exists(self._control_path):
            subprocess.run(["ssh", "-S", self._control_path, "-O", "exit", self.name], capture_output=True, check=False)

    def restart(self):
        """Shut down and boot again. The address may change; the kernel and its boot id do not."""
        self.hang_up()
        call(*PODMAN, "stop", "--time=60", self.name)
        call(*PODMAN, "start", self.name)
        self.wait()

    def stop(self):
        self.hang_up()
        call(*PODMAN, "rm", "--force", "--ignore", "--time=0", self.name)


@dataclass
class Run:
    rc: int
    output: str

    @property
    def recap(self):
        """{host: {"ok": 3, "changed": 1, "failed": 0, ...}}"""
        lines = re.findall(r"^(\S+) +: (ok=.*)$", self.output, re.M)
        return {host: {key: int(n) for key, n in re.findall(r"(\w+)=(\d+)", counts)} for host, counts in lines}

    @property
    def changed(self):
        assert self.recap, f"the run has no recap:\n{self.output}"
        return sum(counts["changed"] for counts in self.recap.values())


class Cluster:
    """Containers by host name. All are in ib_nodes, with ib_activate false unless `variables` say otherwise."""

    def __init__(self, images, options=()):
        self.images, self.options, self.nodes, self.directory = images, options, {}, None

    def start(self):
        self.directory = Path(tempfile.mkdtemp(prefix="ibstack-cluster-"))
        try:
            for host, name in self.images.items():
                self.nodes[host] = Container.start(host, name, self.options)
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        while self.nodes:
            self.nodes.popitem()[1].stop()
        shutil.rmtree(self.directory, ignore_errors=True)

    __enter__ = start

    def __exit__(self, *error):
        self.stop()

    def __getitem__(self, host):
        return self.nodes[host]

    def inventory(self, groups=None, variables=None, host_variables=None):
        """Write the inventory and return its path. `groups` maps names to lists of hosts; it may redefine ib_nodes."""
        hosts = {
            host: {**node.connection(), **(host_variables or {}).get(host, {})} for host, node in self.nodes.items()
        }
        members = {"ib_nodes": list(self.nodes), **(groups or {})}
        children = {group: {"hosts": dict.fromkeys(names)} for group, names in members.items()}
        everything = {"hosts": hosts, "children": children, "vars": {"ib_activate": False, **(variables or {})}}
        path = self.directory / "inventory.json"
        path.write_text(json.dumps({"all": everything}, indent=1, default=str))
        return path

    def command(self, playbook, args=(), **inventory):
        """The argv of a run. `playbook` is a path in the checkout, a collection's playbook or a list of plays."""
        if isinstance(playbook, list):
            (self.directory / "playbook.yml").write_text(json.dumps(playbook, default=str))
            playbook = self.directory / "playbook.yml"
        return ["ansible-playbook", "-i", str(self.inventory(**inventory)), str(playbook), *args]

    def playbook(self, playbook, args=(), check=True, env=None, **inventory):
        done = subprocess.run(
            self.command(playbook, args, **inventory),
            cwd=REPOSITORY,
            env=environment(**(env or {})),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        if check and done.returncode:
            raise AssertionError(f"ansible-playbook gave {done.returncode}:\n{done.stdout}")
        return Run(done.returncode, done.stdout)

    def role(self, name, **options):
        """Run one role of the collection alone."""
        return self.playbook(
            [{"hosts": "all", "gather_facts": False, "roles": [f"ibstack.infiniband.{name}"]}], **options
        )
