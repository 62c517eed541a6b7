"""What the planner renders, given to the real opensm under ibsim. The ports' key tables are the judge."""

import subprocess

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._opensm import (
    conf,
    configuration,
    flags,
    installation,
)
from ansible_collections.ibstack.infiniband.plugins.module_utils._subnet import partition_file
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.host import Host
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._opensm import options
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.ibsim import Fabric, port_guid, star
from tests.support.subnet import Site, shares_of

PORTS = {f"n{number}": [port_guid(number)] for number in range(1, 6)}
GROUPS = {"ib_nodes": list(PORTS), "ib_subnet_managers": ["n1"], "odd": ["n3", "n5"], "low": ["n2", "n3"], "none": []}
MEMBERS = ["ALL", "ALL_SWITCHES", "odd", "low", "none", "n2", "n4", port_guid(3), port_guid(5), "0xdead"]
REJECTED = ("PARSE ERROR", "retrying with default config")

partition = st.fixed_dictionaries(
    {
        "name": st.from_regex(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,30}", fullmatch=True).filter(
            lambda n: n.lower() != "default"
        ),
        "pkey": st.sampled_from([1, 0x10, 0x8011, 0x7FFE, 0x7FFF]),
        "members": st.dictionaries(st.sampled_from(MEMBERS), st.sampled_from(["full", "limited"]), max_size=5),
    },
    optional={
        "mtu": st.sampled_from([1024, 2048, 4096]),
        "ipoib": st.booleans(),
        "rate_gbps": st.sampled_from([2.5, 10, 100, 400]),
        "sl": st.integers(0, 15),
    },
)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Fabric(star(len(PORTS)), tmp_path_factory.mktemp("fabric")) as fabric:
        yield fabric, fabric.opensm("n1", config="sweep_interval 0")


def wanted_keys(partitions, host):
    """The rule of docs/partitions.md, written a second time."""
    keys = {0x7FFF: "full"}
    for one in partitions:
        key, members = one["pkey"] & 0x7FFF, one["members"]
        groups = {members[group] for group in members if host in GROUPS.get(group, ())}
        found = members.get(PORTS[host][0]) or members.get(host) or min(groups, default=None) or members.get("ALL")
        keys[key] = ("full" if host == "n1" else found or "limited") if key == 0x7FFF else found
    return {key | 0x8000 * (membership == "full") for key, membership in keys.items() if membership}


def reload(manager, text):
    """What opensm logs as it reads the file."""
    start = len((manager.directory / "opensm.log").read_text())
    manager.reload(text)
    return (manager.directory / "opensm.log").read_text()[start:]


@settings(max_examples=40, deadline=None)
@given(st.lists(partition, max_size=4, unique_by=(lambda one: one["pkey"] & 0x7FFF, lambda one: one["name"].lower())))
def test_every_rendered_file_is_accepted_and_means_what_the_inventory_says(running, partitions):
    fabric, manager = running
    written = [one | {"members": [f"{name}={how}" for name, how in one["members"].items()]} for one in partitions]
    shares = shares_of({"ib_partitions": written}, GROUPS, PORTS)
    partition_file.parse(shares["n1"]["partitions"])
    log = reload(manager, shares["n1"]["partitions"])
    assert not any(words in log for words in REJECTED), log
    for host, (guid,) in PORTS.items():
        held = fabric.pkeys(host)
        assert held == wanted_keys(partitions, host), (host, shares["n1"]["partitions"])
        for key, membership in shares[host]["expected"][guid].items():
            found = {"full" if one & 0x8000 else "limited" for one in held if one & 0x7FFF == int(key, 16)}
            assert (found or {"absent"}) == {membership}


GOOD = (
    "Default=0x7fff,ipoib,mtu=5 : ALL=full;\n# note\nb=0x10,defmember=full :\n  0x0002c90300000005=limited,\n  SELF;\n"
)


@settings(max_examples=120, deadline=None)
@given(
    st.integers(0, len(GOOD)), st.integers(0, 2), st.sampled_from(["", ";", ":", "\n", ",", "=", "z", "#", " ", "\r\n"])
)
def test_the_validator_passes_no_damaged_file_that_opensm_rejects(running, position, length, damage):
    text = GOOD[:position] + damage + GOOD[position + length :]
    try:
        partition_file.parse(text)
    except partition_file.BadFile:
        return
    assert "retrying with default config" not in reload(running[1], text), text


@pytest.mark.parametrize("text", ["a=0x10 : ALL\n;\n", "a=0x10,ipoib\n : ALL;\n", "a=0x10 : cn1;\n", "# nothing\n"])
def test_a_file_that_the_validator_refuses_would_have_opened_the_fabric(running, text):
    fabric, manager = running
    with pytest.raises(configuration.Failure, match="No file was changed"):
        configuration.check([{"path": "partitions.conf", "kind": "partitions", "content": text}])
    reload(manager, "Default=0x7fff : ALL=limited, SELF=full;\n")
    assert fabric.pkeys("n2") == {0x7FFF}
    assert "retrying with default config" in reload(manager, text)
    assert fabric.pkeys("n2") == {0xFFFF}


@pytest.mark.parametrize("on_fabric", [50, pytest.param(5001, marks=pytest.mark.long)])
def test_five_thousand_guids(tmp_path, on_fabric):
    """The hosts that are on the fabric come last in the file, and the very last is no member."""
    first = 5002 - on_fabric
    ports = {
        f"n{number}": [port_guid(number - first + 1 if number >= first else 9000 + number)] for number in range(1, 5002)
    }
    inventory = {"ib_nodes": list(ports), "ib_subnet_managers": ["n1"], "big": list(ports)[:-1]}
    text = shares_of({"ib_partitions": [{"name": "big", "pkey": 16, "members": "big"}]}, inventory, ports)["n1"][
        "partitions"
    ]
    assert len(partition_file.parse(text)["0x0010"]["members"]) == 5000
    with Fabric(star(on_fabric), tmp_path) as fabric:
        manager = fabric.opensm("n1", partitions=text, timeout=600)
        assert not any(words in manager.log() for words in REJECTED)
        for number in (1, on_fabric // 2, on_fabric - 1):
            assert fabric.pkeys(f"n{number}") == {0xFFFF, 0x8010}
        assert fabric.pkeys(f"n{on_fabric}") == {0xFFFF}


def test_routing_qos_and_keys_take_effect(tmp_path):
    site = Site(
        tmp_path,
        opensm_routing_engine="updn",
        opensm_root_guids=[0x300000],
        opensm_qos_policy="qos-ulps\r\n  default : 0\r\n  ipoib : 1\r\nend-qos-ulps",
        opensm_keys={"sm_key": "0x55", "sa_key": 86},
        opensm_options={"lmc": "1", "qos_max_vls": 2, "qos_sl2vl": [0, 1] * 8},
    )
    configuration.check(site.apply()["cn1"]["files"])
    text = site.read("cn1", "/etc/opensm/opensm.conf").replace(
        "/etc/opensm", str(site.trees["cn1"].path("/etc/opensm"))
    )
    with Fabric(
        star(4, per_leaf=2).replace('Switch 2 "spine"', 'switchguid=0x300000\nSwitch 2 "spine"'), tmp_path
    ) as fabric:
        log = fabric.opensm("n1", config=text).log()
        assert "updn tables configured on all switches" in log
        assert "sm_key = 0x0000000000000055" in log
        assert "ERR" not in log
        assert "priority 14 state 3" in fabric.run(["sminfo"], "n3").stdout
        assert "LMC:.............................1" in fabric.run(["smpquery", "-D", "portinfo", "0"], "n3").stdout
        assert "| 0| 1| 0| 1| 0| 1|" in fabric.run(["smpquery", "-D", "sl2vl", "0"], "n3").stdout


def test_the_option_tables_match_the_real_program():
    build = installation.build(Host())
    assert (build["directory"], build["vendor"]) == ("/etc/opensm", False)
    assert (options.LIVE | options.FLAGS) - set(build["options"]) <= set(options.UNLISTED)


@pytest.mark.parametrize(
    ("line", "words"), [("lmc 9", "lmc = 9"), ("lmc x", "Parsing error"), ("virt_enabled 2", "virt_enabled")]
)
def test_opensm_is_asked_about_its_options(line, words):
    file = {"path": "opensm.conf", "kind": "options", "content": f"stale_option 1\n# From the inventory\n{line}\n"}
    with pytest.raises(configuration.Failure, match=words) as failure:
        configuration.check([file])
    assert "stale_option" not in str(failure.value)


def created(*arguments):
    argv = [installation.PROGRAM, "--config", "/dev/null", *arguments, "--create-config", "/dev/stdout"]
    return dict(conf.parse(subprocess.run(argv, capture_output=True, text=True, check=True).stdout))


@pytest.mark.parametrize(
    "flag", [row for row in flags.FLAGS if row[0] != "config" and "!" not in row[2]], ids=lambda row: row[0]
)
def test_a_flag_sets_the_option_that_the_real_program_says(flag):
    name, letter, effect = flag
    value = [] if "=" in effect else [{"part_enforce": "in", "console": "local"}.get(name, "2")]
    usual = created()
    for spelling in [f"--{name}", f"-{name}", *[f"-{letter}"] * (letter != "-")]:
        real, (ours, unknown) = created(spelling, *value), flags.translate([spelling, *value])
        changed = {key: text for key, text in real.items() if key in usual and usual[key] != text and key.islower()}
        assert (unknown, ours.keys()) == ([], changed.keys())
        assert all(options.is_same(ours[key], changed[key]) for key in ours if key != "cc_key")  # It swaps the bytes.
