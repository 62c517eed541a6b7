# SPDX-License-Identifier: GPL-3.0-or-later
"""The client and the partitions of UFM's REST API, against the stand-in."""

import random
import threading

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.errors import Failure
from ansible_collections.ibstack.infiniband.plugins.module_utils._ufm_api import client, partitions, resources, wishes

from tests.standins.ufm_api import PASSWORD, TOKEN, USER, Ufm

GUIDS = [f"0x{0x0002C90300000000 + number:016x}" for number in range(1, 5001)]
A, B, C = GUIDS[:3]
KEY = "0x0010"
WISH = dict.fromkeys(("name", "members", "index0", "ipoib", "mtu", "rate_gbps", "sl"))


@pytest.fixture
def ufm(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "PAUSES", (0, 0))
    with Ufm(tmp_path) as ufm:
        ufm.host("cn1", GUIDS[:8])
        yield ufm


def connect(ufm, **more):
    usual = {"url": ufm.url, "username": None, "password": None, "token": TOKEN, "validate_certs": True}
    return client.Client(usual | {"ca_path": str(ufm.ca_path), "timeout": 60} | more)


def bring(ufm, **options):
    """As the module does. Whether it changed anything."""
    link = connect(ufm)
    old = partitions.read(link, KEY)
    wanted = wishes.wanted(KEY, old, WISH | {"membership": "full", "append": False} | options)
    return not partitions.holds(old, wanted) and bool(partitions.change(link, KEY, old, wanted))


def failure(call):
    with pytest.raises(Failure) as caught:
        call()
    assert PASSWORD not in str(caught.value) and "secret-" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("typed", ["ufm", " https://ufm/ ", "https://ufm/ufmRest/", "https://ufm/ufm_web/#/dashboard"])
def test_an_address_as_people_type_it(typed):
    assert client.origin(typed) == "https://ufm"


def test_a_password_and_a_token_both_log_in(ufm):
    assert resources.version(connect(ufm, token=None, username=USER, password=PASSWORD)) == "6.22.1-7"
    assert resources.version(connect(ufm, token=TOKEN + "\n", ca_path=None, validate_certs=False)) == "6.22.1-7"


@pytest.mark.parametrize(
    ("options", "faults", "said"),
    [
        ({"token": None, "username": USER, "password": "secret-wrong"}, [], "does not take the password of admin"),
        ({"token": "secret-old"}, [], "it has expired"),
        ({"token": "secret-a\nX: y"}, [], "holds a space or a line break"),
        ({"password": "secret-too"}, [], "Give one of the two"),
        ({"url": "https://admin:secret-x@localhost"}, [], "holds a user name"),
        ({"ca_path": None}, [], "is not trusted"),
        ({}, [(503, {}, "Service Unavailable")] * 3, "may be a standby"),
        ({}, [(403, {}, "")], "does not allow this account"),
        ({}, [(200, {}, "<html>Log in</html>")], "with JSON"),
        ({}, [(200, {}, "[" * 100000)], "with JSON"),
        ({}, [(500, {}, f"bad header Basic {TOKEN}")], "with 500: bad header Basic ********"),
    ],
)
def test_each_failure_has_its_own_message_and_no_secret(ufm, options, faults, said):
    ufm.faults = list(faults)
    assert said in failure(lambda: resources.version(connect(ufm, **options)))


def test_a_certificate_for_another_name_a_timeout_and_a_standby_that_refuses(ufm, tmp_path):
    assert "is not trusted" in failure(
        lambda: resources.version(connect(ufm, url=ufm.url.replace("localhost", "127.0.0.1")))
    )
    ufm.faults = [release := threading.Event()]
    assert "timed out after 1 s" in failure(lambda: resources.version(connect(ufm, timeout=1)))
    release.set()
    with Ufm(tmp_path) as stopped:
        pass
    assert "as a standby may" in failure(lambda: resources.version(connect(stopped)))


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_no_redirect_is_followed(ufm, tmp_path_factory, status):
    with Ufm(tmp_path_factory.mktemp("other")) as other:
        ufm.faults = [(status, {"Location": f"{other.url}/ufmRestV3/app/ufm_version?t={TOKEN}"}, "")]
        assert f"redirects to {other.url}" in failure(lambda: resources.version(connect(ufm, validate_certs=False)))
        assert other.requests == []


def test_a_read_is_tried_again_and_a_change_is_not(ufm):
    ufm.faults = [(503, {}, ""), (502, {}, "")]
    assert bring(ufm, members=[A])
    ufm.changes()
    ufm.faults = [None, (503, {}, "")]
    assert "503" in failure(lambda: bring(ufm, members=[A, B]))
    assert len(ufm.changes()) == 1 and bring(ufm, members=[A, B])


@pytest.mark.parametrize(
    ("version", "name"), [("6.11.2-1", "api_pkey_0x10"), ("6.19.0", "api_pkey_0x10"), ("6.24.2", "io")]
)
def test_a_new_partition_gets_its_options_on_every_release(ufm, version, name):
    ufm.version = version
    options = {"name": "io", "members": [A, f"{B}=limited"], "mtu": 4096, "sl": 3, "ipoib": False}
    assert bring(ufm, **options) and not bring(ufm, **options)
    assert ufm.members("0x10") == {A: "full", B: "limited"}
    found = partitions.read_all(connect(ufm))[KEY]
    assert [found[key] for key in ("name", "mtu", "sl", "rate_gbps", "ipoib")] == [name, 4096, 3, 2.5, False]


def test_what_is_not_given_stays(ufm):
    bring(ufm, members=[A], index0=True, ipoib=False, mtu=4096, rate_gbps=200)
    bring(ufm, members=[A, B], sl=1)
    bring(ufm, members=[C], append=True)
    found = partitions.read(connect(ufm), KEY)
    assert [found[key] for key in ("mtu", "sl", "rate_gbps", "ipoib")] == [4096, 1, 200, False]
    assert {guid: member["index0"] for guid, member in found["members"].items()} == {A: True, B: False, C: False}
    assert bring(ufm, ipoib=True) and ufm.partitions["0x10"]["ip_over_ib"] and len(ufm.members("0x10")) == 3


@pytest.mark.parametrize("quirk", [False, True])
def test_no_change_of_members_empties_the_partition_or_drops_one_that_stays(ufm, quirk):
    choose, ufm.adds_only_full_members, wanted = random.Random(7), quirk, {}
    for _round in range(12):
        before, wanted = (
            wanted,
            {guid: choose.choice(["full", "limited"]) for guid in choose.sample(GUIDS[:8], choose.randint(1, 4))},
        )
        seen = []
        ufm.on_change = lambda seen=seen: seen.append(set(ufm.members("0x10")))
        bring(ufm, members=[{"guid": guid, "membership": word} for guid, word in wanted.items()])
        assert ufm.members("0x10") == wanted and all(each >= before.keys() & wanted.keys() for each in seen)
    assert ufm.deleted == []


def test_nobody_leaves_when_a_new_member_is_refused_or_never_shown(ufm):
    bring(ufm, members=[A])
    assert "does not exist" in failure(lambda: bring(ufm, members=[GUIDS[-1]]))
    link = connect(ufm)
    old = partitions.read(link, KEY)
    link.access["timeout"], ufm.faults = 1, [(202, {"Location": "/ufmRest/app/jobs/1"}, "")]
    wanted = old | {"members": {B: old["members"][A]}}
    assert "does not show it" in failure(lambda: partitions.change(link, KEY, old, wanted))
    assert "members is empty" in failure(lambda: bring(ufm, members=[]))
    assert ufm.members("0x10") == {A: "full"}


def test_members_leave_where_the_deprecated_action_is_gone(ufm):
    bring(ufm, members=[A, B, C])
    ufm.faults = [None, None, (404, {}, "")]
    assert bring(ufm, members=[A]) and ufm.changes()[-1][:2] == (
        "DELETE",
        f"/resources/pkeys/0x10/guids/{B[2:]},{C[2:]}",
    )
    assert not bring(ufm, members=[], append=True, index0=True)


def test_five_thousand_guids(ufm):
    ufm.host("many", GUIDS[8:])
    assert bring(ufm, members=GUIDS) and len(ufm.changes()) == 6
    assert not bring(ufm, members=[guid[2:].upper() for guid in GUIDS])
    assert bring(ufm, members=[int(A, 16)]) and ufm.members("0x10") == {A: "full"}


@pytest.mark.parametrize(
    ("typed", "said"),
    [("10", "not a partition key"), (8010, "in quotes"), ("0x8000", "not a partition key"), (0xFFFF, "default")],
)
def test_bad_keys(typed, said):
    assert said in failure(lambda: wishes.pkey(typed))
    assert wishes.pkey(" 0X8010") == wishes.pkey(16) == KEY
