"""A real Slurm for containers and VMs. `node` is anything with run() and write()."""

import re

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={controller}
SlurmUser=root
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
MessageTimeout=30
SlurmdTimeout={slurmd_timeout}
NodeName={nodes} CPUs=1 {more}
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def configuration(controller, nodes, slurmd_timeout=300, more=""):
    return CONFIGURATION.format(controller=controller, nodes=",".join(nodes), slurmd_timeout=slurmd_timeout, more=more)


def out_of_service(node):
    """{name: reason} of the nodes that take no job, as sinfo tells it."""
    listing = node.run("sinfo --noheader --Node --format '%N|%T|%E'").stdout
    rows = (line.split("|", 2) for line in listing.splitlines())
    return {name: reason for name, state, reason in rows if re.search("drain|down|fail", state)}


def install(lab, nodes, lines=""):
    """In a lab, with node1 as the controller. `lines` go into slurm.conf."""

    def on(node):
        node.write("/etc/slurm/slurm.conf", configuration("node1", nodes) + lines)
        node.write("/etc/munge/munge.key", "the same on both nodes of the lab" * 4, 0o600)
        node.run("useradd --system munge && chown -R munge: /etc/munge && chmod 700 /etc/munge")
        daemons = ["slurmd"] * (node.name in nodes) + ["slurmctld"] * (node.name == "node1")
        node.install("munge", "slurm-client", *daemons)

    lab.each(on)
    lab["node1"].wait_until(f"[ $(sinfo -h -t idle -o %D) = {len(nodes)} ]", 180)
