# SPDX-License-Identifier: GPL-3.0-or-later
"""Kill the controller at each step of a switch; one more run must end where an undisturbed one does."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.standins import media
from tests.standins.platforms import platform
from tests.support.containers import REPOSITORY, Cluster, environment
from tests.support.stacks import assert_stack, packages, variables

ROLE = [{"hosts": "all", "gather_facts": False, "roles": ["ibstack.infiniband.ofed"]}]
VERSION = "5.8-5.1.1.2"
# The media lack this kernel, so one host builds the modules and the other has them passed on.
KERNEL = platform("el9").next_kernel
BEFORE = f"dnf -qy install kernel-{KERNEL} kernel-devel-{KERNEL} libibverbs-utils infiniband-diags dapl-utils"


def descendants(pid):
    """Ansible's workers leave its process group."""
    found = [pid]
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            found += [each for child in listing.read_text().split() for each in descendants(int(child))]
    return found


class Switch:
    """Two hosts with the inbox stack and an old dapl, on their way to MLNX_OFED."""

    def __init__(self, cluster):
        self.cluster = cluster
        for node in cluster.nodes.values():
            node.run(BEFORE)
        cache = str(cluster.directory / "builds")
        self.wanted = variables("el9", "mlnx_ofed", VERSION, ib_kernel=KERNEL, ofed_build_cache=cache)

    def start(self):
        return subprocess.Popen(
            self.cluster.command(ROLE, variables=self.wanted),
            cwd=REPOSITORY,
            env=environment(PYTHONUNBUFFERED="1"),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def kill(self, controller):
        controller.send_signal(signal.SIGSTOP)
        for pid in descendants(controller.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        assert controller.wait() == -signal.SIGKILL
        for node in self.cluster.nodes.values():
            node.hang_up()

    def finish(self):
        """Run to the end, and return the output and each host's packages."""
        output = self.cluster.playbook(ROLE, variables=self.wanted).output
        found = {}
        for name, node in self.cluster.nodes.items():

            def shell(text, node=node):
                return node.run(text).stdout

            assert_stack(shell, "mlnx_ofed", KERNEL, VERSION)
            assert '"pending": null' in node.read("/var/lib/ibstack/ofed/state.json")
            assert (
                sum(call.startswith("mlnxofedinstall") and "--check-deps" not in call for call in media.calls(node))
                == 1
            )
            found[name] = packages(shell)
        return output, found


@contextlib.contextmanager
def switch():
    with Cluster({"builder": "el9", "taker": "el9"}) as cluster:
        yield Switch(cluster)


@pytest.fixture(scope="module")
def undisturbed():
    with switch() as hosts:
        return hosts.finish()


def tasks(lines):
    """A task's title is printed with its first result. Gives it if that host's result was a change."""
    title = None
    for line in lines:
        if line.startswith("TASK ["):
            title = line.rstrip("* \n")
        elif title and line.startswith("changed:"):
            yield title
            title = None


@pytest.mark.long
def test_killed_after_each_task_that_changes_something(undisturbed):
    output, expected = undisturbed
    steps = list(tasks(output.splitlines()))
    assert len(steps) >= 7, output
    for number, step in enumerate(steps):
        with switch() as hosts, hosts.start() as controller:
            seen = tasks(controller.stdout)
            assert [next(seen) for each in range(number + 1)][-1] == step
            hosts.kill(controller)
            assert hosts.finish()[1] == expected, f"killed after {step}"


LATER = ["mlnx_add_kernel_support.sh.end", "post-install", "mlnxofedinstall.end"]


@pytest.mark.parametrize(
    "event", ["mlnxofedinstall.removed", *(pytest.param(e, marks=pytest.mark.long) for e in LATER)]
)
def test_killed_while_the_host_is_at_work(undisturbed, event):
    """The second run starts while the first one's transaction is still going on."""
    with switch() as hosts:
        node = hosts.cluster["builder"]
        media.hook(node, event, "[ -e /root/reached ] || { touch /root/reached; sleep 15; }")
        with hosts.start() as controller:
            while not node.exists("/root/reached"):
                assert controller.poll() is None, controller.stdout.read()
                time.sleep(1)
            hosts.kill(controller)
        assert hosts.finish()[1] == undisturbed[1]
        assert hosts.cluster.playbook(ROLE, variables=hosts.wanted).changed == 0
