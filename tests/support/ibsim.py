"""A fabric under the real ibsim, with the real opensm and diagnostic tools attached to it.

    with Fabric(star(4), tmp_path) as fabric:
        fabric.opensm("n1", priority=9)
        fabric.run(["ibnetdiscover"], node="n2").stdout

Each fabric has its own sockets and directory, so several run at once. ibsim takes ten clients at a time.
"""

import glob
import os
import re
import signal
import subprocess
import time
import uuid
from pathlib import Path

# What every attached program calls its adapter and port.
DEVICE, PORT = "ibsim0", 1
PATH = os.environ.get("PATH", "") + ":/usr/sbin:/sbin"
FIRST_GUID = 0x0002C90300000000


def port_guid(number):
    """The port GUID of node `number` of `star`."""
    return f"0x{FIRST_GUID + 2 * number + 1:016x}"


def star(count, per_leaf=200):
    """A fabric file with the adapters n1 to n<count>, on leaves under one spine."""
    leaves = range((count + per_leaf - 1) // per_leaf)
    nodes, switches = [], []
    for leaf in leaves:
        numbers = range(leaf * per_leaf + 1, min(count, (leaf + 1) * per_leaf) + 1)
        lines = [f'Switch {len(numbers) + 1} "leaf{leaf}"', f'[1] "spine"[{leaf + 1}]']
        for slot, number in enumerate(numbers, 2):
            lines.append(f'[{slot}] "n{number}"[1]')
            nodes.append(f'caguid={FIRST_GUID + 2 * number:#x}\nHca 1 "n{number}"\n[1] "leaf{leaf}"[{slot}]')
        switches.append("\n".join(lines))
    spine = "\n".join([f'Switch {len(leaves)} "spine"'] + [f'[{leaf + 1}] "leaf{leaf}"[1]' for leaf in leaves])
    return "\n\n".join([*nodes, *switches, spine]) + "\n"


def wait_for(what, test, timeout=60):
    """Poll until `test` gives something true, and return that."""
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (result := test()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{what}: not within {timeout} s")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.5)
    return result


class Manager:
    """One opensm process. `directory` holds opensm.conf, partitions.conf and opensm.log."""

    def __init__(self, process, directory):
        self.process, self.directory = process, directory

    def log(self):
        return "".join(path.read_text(errors="replace") for path in sorted(self.directory.glob("*.log")))

    def wait(self, pattern, count=1, timeout=60):
        def seen():
            if self.process.poll() is not None:
                raise RuntimeError(f"opensm ended with {self.process.returncode}:\n{self.log()[-2000:]}")
            return len(re.findall(pattern, (self.directory / "opensm.log").read_text(errors="replace"))) >= count

        wait_for(f"{pattern!r} in {self.directory}/opensm.log", seen, timeout)

    def reload(self, partitions=None, timeout=60):
        """SIGHUP, and wait for the end of the sweep that it starts."""
        if partitions is not None:
            (self.directory / "partitions.new").write_text(partitions)
            (self.directory / "partitions.new").replace(self.directory / "partitions.conf")
        sweeps = (self.directory / "opensm.log").read_text(errors="replace").count("SUBNET UP")
        self.process.send_signal(signal.SIGHUP)
        self.wait("SUBNET UP", sweeps + 1, timeout)

    def stop(self):
        self.process.kill()
        self.process.wait()


class Fabric:
    """`text` is an ibsim net file or the output of ibnetdiscover."""

    def __init__(self, text, directory):
        self.name = "ibstack-" + uuid.uuid4().hex[:12]
        self.directory = Path(directory) / self.name
        self.directory.mkdir(parents=True)
        self.text = text
        self.managers = []
        self.process = None

    def __enter__(self):
        (self.directory / "net").write_text(self.text)
        nodes = re.findall(r"^(Switch|Hca|Ca|Rt)\s+(\d+)", self.text, re.M)
        limits = {
            "-N": len(nodes),
            "-S": sum(kind == "Switch" for kind, _ in nodes),
            "-P": sum(int(ports) + 1 for _, ports in nodes),
        }
        sizes = [word for flag, size in limits.items() for word in (flag, str(size + 64))]
        with open(self.directory / "ibsim.log", "wb") as log:
            self.process = subprocess.Popen(
                ["stdbuf", "-oL", "ibsim", "-s", *sizes, "net"],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=subprocess.STDOUT,
                cwd=self.directory,
                env={"PATH": PATH, "IBSIM_SOCKNAME": self.name},
            )
        try:
            self.console("# ready?")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        for manager in self.managers:
            manager.stop()
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()

    def _output(self):
        text = (self.directory / "ibsim.log").read_text(errors="replace")
        if self.process.poll() is not None:
            raise RuntimeError(f"ibsim ended with {self.process.returncode}:\n{text[-2000:]}")
        return text

    def console(self, command):
        """Give ibsim a command, such as `Unlink "n2"[1]`, and return its answer."""
        before = wait_for("ibsim's prompt", lambda: (text := self._output()).count("sim> ") and text)
        self.process.stdin.write(command.encode() + b"\n")
        self.process.stdin.flush()
        return wait_for(command, lambda: "sim> " in (text := self._output()[len(before) :]) and text)

    def env(self, node=None):
        """The variables that attach a program to a node, by its id or description; the first node by default.

        Every process that inherits them and touches the adapter is a client, and makes sys-<pid>/ in its
        working directory: run it in `directory`.
        """
        (library,) = glob.glob("/usr/lib/*/umad2sim/libumad2sim.so")
        return {"LD_PRELOAD": library, "IBSIM_SOCKNAME": self.name, **({"SIM_HOST": node} if node else {})}

    def run(self, argv, node=None, timeout=120):
        return subprocess.run(
            argv,
            env={**os.environ, "PATH": PATH, **self.env(node)},
            cwd=self.directory,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            check=False,
        )

    def opensm(
        self, node=None, priority=0, config="", partitions=None, until="SUBNET UP|Entering STANDBY", timeout=120
    ):
        """Start a manager on a node and wait for `until` in its log. `config` is more text for opensm.conf."""
        directory = self.directory / f"opensm{len(self.managers)}"
        directory.mkdir()
        (directory / "opensm.log").touch()
        if partitions is not None:
            (directory / "partitions.conf").write_text(partitions)
        (directory / "opensm.conf").write_text(
            f"sm_priority {priority}\n{config}\nforce_log_flush TRUE\nlog_file {directory}/opensm.log\n"
            f"partition_config_file {directory}/partitions.conf\ndump_files_dir {directory}\n"
        )
        with open(directory / "output.log", "wb") as log:
            process = subprocess.Popen(
                ["opensm", "-F", str(directory / "opensm.conf")],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                cwd=directory,
                env={"PATH": PATH, "OSM_CACHE_DIR": str(directory), "OSM_TMP_DIR": str(directory), **self.env(node)},
            )
        self.managers.append(Manager(process, directory))
        if until:
            self.managers[-1].wait(until, timeout=timeout)
        return self.managers[-1]

    def pkeys(self, node):
        """The keys in a node's table, as numbers."""
        answer = self.run(["smpquery", "-D", "pkeys", "0"], node)
        if answer.returncode:
            raise RuntimeError(answer.stdout + answer.stderr)
        return {int(key, 16) for key in re.findall(r"0x[0-9a-f]{4}\b", answer.stdout)} - {0, 0x8000}
