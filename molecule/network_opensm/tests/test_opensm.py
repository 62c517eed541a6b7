"""Two managers of different packagings, and a host that has the package but is to run no manager."""

import pytest

MANAGERS = {"sm1": ("/etc/opensm", 1, 14), "sm2": ("/etc/rdma", 2, 13)}


@pytest.fixture
def name(host):
    return host.check_output("uname -n")


def test_only_managers_start_one_at_boot(host, name):
    units = host.run("ls /etc/systemd/system | grep ^opensm").stdout.split()
    if name in MANAGERS:
        assert sorted(units) == ["opensm.service", f"opensm@0x0002c9030000000{MANAGERS[name][1]}.service"]
        assert host.service("opensm").is_enabled
    else:
        assert units == []
        assert host.file("/etc/default/opensm").contains("^PORTS=NONE")
    assert host.run("systemctl list-units --state=running --no-legend 'opensm*'").stdout == ""


def test_the_managers_have_one_configuration(host, name):
    if name not in MANAGERS:
        assert not host.file("/etc/opensm/opensm.conf").exists
        return
    directory, _number, priority = MANAGERS[name]
    options = host.file(f"{directory}/opensm.conf")
    assert (options.mode, options.contains(f"^sm_priority {priority}$")) == (0o600, True)
    assert host.file(f"{directory}/partitions.conf").content_string.endswith(
        "storage=0x0010,ipoib,mtu=5 :\n"
        "    0x0002c90300000003=limited,  # node1\n"
        "    0x0002c90300000001=full,  # sm1\n"
        "    0x0002c90300000002=full;  # sm2\n"
    )
