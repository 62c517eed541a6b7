# SPDX-License-Identifier: GPL-3.0-or-later
"""The planned units under real systemd and kmod. sysfs is made up, eth0 plays ib0, and Lustre is a stand-in."""

from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.context import Context
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._lnet import planner

from tests.standins import lustre
from tests.support.containers import Cluster

VARIABLES = {
    "ib_activate": False,
    "lnet_networks": "o2ib(eth0)",
    "lnet_ready_services": "jobs",
    "lnet_ready_mounts": "/srv/far-away",
    "lnet_ready_timeout": 0,
}
SCRIPT = r"""
port=/sys/class/infiniband/mlx5_0/ports/1
waiters='lnet.service jobs.service srv-far\x2daway.mount'
lacks() { /usr/libexec/ibstack/ib-ready 1 "$@" 2>&1 >/dev/null | sed 's/.* s\. //'; }
echo 'tmpfs /srv/far-away tmpfs _netdev,nofail 0 0' >/etc/fstab
printf '[Service]\nExecStart=/bin/sleep infinity\n' >/etc/systemd/system/jobs.service
systemctl daemon-reload
mount -t tmpfs none /sys/class
lacks eth0=ipv4
mkdir -p $port/gids /sys/class/net/eth0
echo fe80:0000:0000:0000:0002:c903:0031:78f1 >$port/gids/0
echo 80:00:00:48:fe:80:00:00:00:00:00:00:00:02:c9:03:00:31:78:f1 >/sys/class/net/eth0/address
echo '1: DOWN' >$port/state; lacks eth0=ipv4
echo '5: LinkUp' >$port/phys_state; lacks eth0=ipv4
systemctl start --no-block $waiters
echo '2: INIT' >$port/state; lacks eth0=ipv4
echo '4: ACTIVE' >$port/state; lacks eth0=link
echo $(systemctl is-active $waiters)
echo 1 >/sys/class/net/eth0/carrier; lacks eth0=ipv6
timeout 120 systemctl start $waiters
echo $(systemctl is-active $waiters)
lnetctl net show | grep -c @o2ib
for round in 1 2 3 4 5 6 7; do systemctl start ib-ready || echo refused; done
"""


def planned_files():
    inputs = Inputs("n1", VARIABLES)
    settings = {"ib_common": inputs.common, "lnet": planner.settings(inputs)}
    units = {name: {"exists": True, "enabled": "enabled"} for name in planner.request(settings).units}
    context = Context("n1", settings, {"interfaces": []}, units=units, probe={"networks": {}}, final=False)
    return {step.file["path"]: step.file["content"] for step in planner.plan(context)["steps"] if step.file}


def test_everything_waits_layer_by_layer_and_then_starts():
    with Cluster({"n1": "debian12"}) as cluster:
        node = cluster["n1"]
        for path, text in (lustre.TOOLS | planned_files()).items():
            node.write(path, text, 0o755 if text.startswith("#!") else 0o644)
        assert node.run(SCRIPT).stdout.splitlines() == [
            "eth0 does not exist: the driver or ib_ipoib is not loaded.",
            "The port of eth0 is DOWN: check its cable.",
            "The port of eth0 has a link but is DOWN: a virtual function needs a manager that serves it.",
            "The port of eth0 is not ACTIVE: no subnet manager has configured it.",
            "eth0 has no carrier: it is not up, or has not joined its partition's broadcast group.",
            "inactive inactive inactive",
            "eth0 has no IPv6 address.",
            "active active active",
            "1",
        ]
