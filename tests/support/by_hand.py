# SPDX-License-Identifier: GPL-3.0-or-later
"""Interface files as an administrator writes them, for each backend, from one description."""

import ipaddress
from typing import NamedTuple

from hypothesis import strategies as st

MAIN = 254


class Interface(NamedTuple):
    """A route is its destination, gateway, metric and table, and a rule its table and priority. `extra` is a number
    for a setting that the role has no word for."""

    name: str
    addresses: list
    routes: list
    rules: list
    dns: list
    zone: str
    mtu: int
    extra: str

    @property
    def ip(self):
        return self.addresses[0].partition("/")[0]

    def family(self, six):
        return [each for each in self.addresses if (":" in each) == six]

    def ip_routes(self):
        return [f"{to} via {via} metric {metric} table {table}" for to, via, metric, table in self.routes]

    def ip_rules(self):
        return [f"from {self.ip} table {table} priority {priority}" for table, priority in self.rules]


def interfaces(name, net):
    further = st.lists(st.sampled_from([f"10.{net + 1}.0.7/24", f"10.{net}.0.8/16", f"fd00:{net}::7/64"]), unique=True)
    route = st.tuples(
        st.integers(1, 9).map(lambda n: f"172.{net}.{n}.0/24"),
        st.just(f"10.{net}.0.1"),
        st.sampled_from([0, 5, 100]),
        st.sampled_from([MAIN, 77]),
    )
    return st.builds(
        Interface,
        st.just(name),
        further.map(lambda more: [f"10.{net}.0.7/16", *more]),
        st.lists(route, max_size=3, unique_by=lambda each: each[0]),
        st.lists(st.just((77, 1000 + net)), max_size=1),
        st.lists(st.sampled_from([f"10.{net}.0.53", f"10.{net}.0.54"]), unique=True),
        st.sampled_from(["", f"zone{net}"]),
        st.sampled_from([1500, 3000]),
        st.sampled_from(["", f"4{net}77"]),
    )


def _text(*lines):
    return "".join(f"{line}\n" for line in lines if line)


def redhat(listed, scripts=True):
    files = {}
    for one in listed:
        place, six = "/etc/sysconfig/network-scripts/{}-" + one.name, one.family(True)
        four = [ipaddress.ip_interface(each) for each in one.family(False)]
        files[place.format("ifcfg")] = _text(
            f'DEVICE="{one.name}"',
            "TYPE=InfiniBand",
            f"MTU={one.mtu}  # why",
            one.zone and f"ZONE={one.zone}",
            *(f"IPADDR{n or ''}={each.ip}\nNETMASK{n or ''}={each.netmask}" for n, each in enumerate(four)),
            six and f"IPV6INIT=yes\nIPV6ADDR={six[0]}",
            one.extra and f"LINKDELAY={one.extra}",
            *(f"DNS{n}={each}" for n, each in enumerate(one.dns, 1)),
            *(f'ROUTING_RULE_1="{each}"' for each in one.ip_rules() if not scripts),
        )
        files |= {place.format("route"): _text(*one.ip_routes())} if one.routes else {}
        files |= {place.format("rule"): _text(*one.ip_rules())} if one.rules and scripts else {}
    return files


def suse(listed):
    files = {}
    for one in listed:
        place = "/etc/sysconfig/network/{}-" + one.name
        files[place.format("ifcfg")] = _text(
            "STARTMODE='auto'",
            "BROADCAST=''",
            f"MTU='{one.mtu}'",
            one.zone and f"ZONE={one.zone}",
            *(f"IPADDR{f'_{n}' * bool(n)}='{each}'" for n, each in enumerate(one.addresses)),
            one.dns and f"NETCONFIG_DNS_STATIC_SERVERS='{' '.join(one.dns)}'",
            one.extra and f"TXQUEUELEN={one.extra}",
        )
        routes = [f"{to} {via} - {one.name} metric {metric} table {table}" for to, via, metric, table in one.routes]
        files |= {place.format("ifroute"): _text(*routes)} if routes else {}
        files |= {place.format("ifrule"): _text(*(f"ipv4 {each}" for each in one.ip_rules()))} if one.rules else {}
    return files


def keyfile(listed):
    return {
        f"/etc/NetworkManager/system-connections/{one.name}.nmconnection": _text(
            "[connection]",
            f"id={one.name}",
            f"uuid=6a0c3b1e-0000-4000-8000-00000000000{one.name[-1]}",
            "type=infiniband",
            f"interface-name={one.name}",
            one.zone and f"zone={one.zone}",
            "[infiniband]",
            "transport-mode=datagram",
            f"mtu={one.mtu}",
            "[ipv4]",
            "method=manual",
            one.dns and f"dns={';'.join(one.dns)};",
            one.extra and f"dns-priority={one.extra}",
            *(f"address{n}={each}" for n, each in enumerate(one.family(False), 1)),
            *(
                f"route{n}={to},{via},{metric}\nroute{n}_options=table={table}"
                for n, (to, via, metric, table) in enumerate(one.routes, 1)
            ),
            *(f"routing-rule1={each}" for each in one.ip_rules()),
            "[ipv6]",
            *([f"method=manual\naddress1={each}" for each in one.family(True)] or ["method=ignore"]),
        )
        for one in listed
    }


def networkd(listed):
    files = {}
    for one in listed:
        path = f"/etc/systemd/network/50-{one.name}.network"
        files[path] = _text(
            "[Match]",
            f"Name={one.name}",
            "[Link]",
            f"MTUBytes={one.mtu}",
            one.extra and f"Group={one.extra}",
            "[Network]",
            *(f"Address = {each}" for each in one.addresses),
            *(f"DNS={each}" for each in one.dns),
        )
        files[path + ".d/routes.conf"] = _text(
            *(
                f"[Route]\nDestination={to}\nGateway={via}\nMetric={metric}\nTable={table}"
                for to, via, metric, table in one.routes
            ),
            *(f"[RoutingPolicyRule]\nFrom={one.ip}/32\nTable={table}\nPriority={order}" for table, order in one.rules),
        )
    return files


def ifupdown(listed):
    stanzas = [
        _text(
            f"auto {one.name}",
            f"iface {one.name} inet static",
            f"\taddress {one.addresses[0]}",
            f"\tmtu {one.mtu}",
            *(f"\tpost-up /sbin/ip route add {each} dev $IFACE" for each in one.ip_routes()),
            *(f"\tup ip rule add {each}\n\tdown ip rule del {each} || true" for each in one.ip_rules()),
            one.dns and f"\tdns-nameservers {' '.join(one.dns)}",
            one.extra and f"\tup ip link set $IFACE txqueuelen \\\n {one.extra}",
            *(f"iface {one.name} inet{'6' * (':' in each)} static\n\taddress {each}" for each in one.addresses[1:]),
        )
        for one in listed
    ]
    return {
        "/etc/network/interfaces": "# Ours.\nsource interfaces.d/*\nauto lo\niface lo inet loopback\n"
        + "".join(stanzas)
    }


def netplan(listed):
    """The routes are in a second file."""
    first = [
        _text(
            f"    {one.name}:",
            f"      addresses: {one.addresses}",
            f"      mtu: {one.mtu}  # why",
            "      infiniband-mode: datagram",
            one.dns and f"      nameservers:\n        addresses: {one.dns}",
            one.extra and f"      ipv6-mtu: {one.extra}",
        )
        for one in listed
    ]
    second = [
        _text(
            f"    {one.name}:",
            "      dhcp4: no",
            one.routes and "      routes:",
            *(
                f"      - {{to: {to}, via: {via}, metric: {metric}, table: {table}}}"
                for to, via, metric, table in one.routes
            ),
            *(
                f"      routing-policy:\n      - from: {one.ip}\n        table: {table}\n        priority: {order}"
                for table, order in one.rules
            ),
        )
        for one in listed
    ]
    head = "# Ours.\nnetwork:\n  version: 2\n  ethernets:\n    eth9: {dhcp4: yes, optional: yes}\n"
    return {"/etc/netplan/99-a.yaml": head + "".join(first), "/etc/netplan/99-b.yaml": head + "".join(second)}


WRITERS = {
    "network-scripts": redhat,
    "ifcfg-networkmanager": lambda listed: redhat(listed, scripts=False),
    "wicked": suse,
    "networkmanager": keyfile,
    "networkd": networkd,
    "ifupdown": ifupdown,
    "netplan-networkd": netplan,
    "netplan-networkmanager": netplan,
}
