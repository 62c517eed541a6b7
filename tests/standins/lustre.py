# SPDX-License-Identifier: GPL-3.0-or-later
"""A stand-in for Lustre's client: lnet.service, lnetctl, lustre_rmmod and a ko2iblnd that no kernel loads.

Like LNet, it takes its networks from the module options only under `configure --all`, and fails on an interface
that has no carrier or no IPv4 address. Unlike LNet, it carries no traffic.

python -m tests.standins.lustre el9  prints the directory of a dnf repository that holds lustre-client.
"""

import sys
from pathlib import Path

from tests.support import cache

from . import drivers, packages
from .platforms import platform

LOG = "/var/log/standin-lustre.log"
LNETCTL = f"""#!/bin/sh
state=/run/standin-lnet
[ "$*" = "net show" ] || echo "lnetctl $*" >>{LOG}
case "$*" in
"lnet configure") : >$state ;;
"lnet configure --all")
    networks=$(modprobe -c | sed -n 's/^options lnet networks="\\(.*\\)"$/\\1/p' | tail -1)
    shown=
    for network in $(echo "$networks" | sed 's/),/) /g'); do
        name=${{network%%(*}}
        shown="$shown    - net type: $name\\n      local NI(s):\\n"
        for interface in $(echo "${{network#*(}}" | tr ',)' '  '); do
            address=$(ip -o -4 address show dev "$interface" | sed 's/.* inet \\([0-9.]*\\).*/\\1/')
            if [ -z "$address" ] || [ "$(cat /sys/class/net/$interface/carrier)" != 1 ]; then
                echo "LNet configure error: Network is down ($interface)" | tee -a {LOG} >&2
                exit 1
            fi
            shown="$shown        - nid: $address@$name\\n          status: up\\n"
            shown="$shown          interfaces:\\n              0: $interface\\n"
        done
    done
    printf "$shown" >$state ;;
"lnet unconfigure") rm -f $state ;;
"import /etc/lnet.conf") test -e $state ;;
"net show")
    [ -e $state ] || exit 1
    printf 'net:\\n    - net type: lo\\n      local NI(s):\\n        - nid: 0@lo\\n          status: up\\n'
    cat $state ;;
*) echo "lnetctl: unknown command $*" >&2; exit 1 ;;
esac
"""
SERVICE = """[Unit]
Description=Stand-in for LNet
Wants=network-online.target
After=network-online.target openibd.service rdma.service

[Service]
Type=oneshot
RemainAfterExit=true
ExecStart=/sbin/modprobe lnet
ExecStart=/usr/sbin/lnetctl lnet configure
ExecStart=/usr/sbin/lnetctl import /etc/lnet.conf
ExecStop=/usr/sbin/lustre_rmmod

[Install]
WantedBy=multi-user.target
"""
TOOLS = {
    "/usr/sbin/lnetctl": LNETCTL,
    "/usr/sbin/lustre_rmmod": "#!/bin/sh\nlnetctl lnet unconfigure\n",
    "/usr/lib/systemd/system/lnet.service": SERVICE,
    "/etc/lnet.conf": "# net:\n#     - net type: o2ib1\n",
    "/etc/modprobe.d/standin-lustre.conf": "install lnet /bin/true\n",
}


def repository(name, abi="inbox"):
    """The directory of a repository with lustre-client, built against the stack with this ABI."""
    kernel = platform(name).kernel
    driver = {f"/lib/modules/{kernel}/extra/lustre-client/net/ko2iblnd.ko": drivers.consumer("ko2iblnd", kernel, abi)}
    client = packages.Package("lustre-client", "2.15.5-1", TOOLS | driver, post=f"depmod -a {kernel}")

    def build(into):
        packages.rpm(client, into)
        packages.index("rpm", into)

    return cache.directory("lustre", [Path(__file__).read_text(), *driver.values()], build)


if __name__ == "__main__":
    print(repository(*sys.argv[1:]))
