# SPDX-License-Identifier: GPL-3.0-or-later
"""What the host does with its orders. The real mstflint reads the images."""

import json
import zipfile

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._ib_adapter import change, image
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.errors import Failure

from tests.standins import cards
from tests.support.adapters import Machine

PSID, NEW = "MT_0000000223", "20.40.1000"
WHOLE = cards.image(PSID, NEW)


@pytest.fixture
def host(tmp_path, monkeypatch):
    host = Machine(tmp_path, monkeypatch)
    monkeypatch.setattr(change, "Host", host.host)
    monkeypatch.setattr(change.STATE, "write", lambda state: host.remember(**state))
    monkeypatch.setattr(change.STATE, "read", lambda _=None, read=change.STATE.read: read(host.host()))
    return host


def store(host, *entries, **variables):
    firmware = [entry | {"remote_src": True} for entry in entries]
    plan = host.plan(ib_adapter_firmware=firmware, ib_adapter_allow_flash=True, **variables)
    assert plan["refusals"] == ""
    change.store(plan["orders"])


def held(host):
    return [(card["stored"], card["burns"]) for card in json.loads((host.tools / "cards.json").read_text())]


@pytest.mark.parametrize("zipped", [False, True])
def test_a_card_is_flashed_once(host, tmp_path, zipped):
    host.card("3b", "ib", "ib")
    for _run in range(2):
        store(host, cards.entry(tmp_path, PSID, NEW, zipped=zipped))
    assert held(host) == [(NEW, 1)]


@pytest.mark.parametrize(
    ("content", "more", "said"),
    [
        (cards.image("MT_0000000838", NEW), {}, "its image is for the PSID MT_0000000838"),
        (cards.image(PSID, "20.41.1000"), {}, "its image holds 20.41.1000"),
        (WHOLE[:0x48] + b"\1" + WHOLE[0x49:], {}, "is damaged"),
        (WHOLE[:160], {}, "is damaged"),
        (b"<html>Not found</html>\n\n", {}, "is damaged"),
        (WHOLE, {"checksum": "0" * 64}, "Bad checksum"),
    ],
    ids=["psid", "version", "flipped", "short", "page", "checksum"],
)
def test_one_bad_image_keeps_every_card_as_it_is(host, tmp_path, content, more, said):
    host.card("3b", "ib", psid="DEL0000000010")
    host.card("5e", "ib")
    good, bad = cards.entry(tmp_path, "DEL0000000010", NEW), cards.entry(tmp_path, PSID, NEW, content) | more
    with pytest.raises(Failure, match=said):
        store(host, good, bad)
    assert held(host) == [("20.39.1002", 0)] * 2


def test_an_archive_must_hold_one_image_of_a_sane_size(host, tmp_path, monkeypatch):
    host.card("3b", "ib")
    entry = cards.entry(tmp_path, PSID, NEW, zipped=True)
    monkeypatch.setattr(image, "LARGEST", 100)
    with pytest.raises(Failure, match="holds over"):
        store(host, entry)
    with zipfile.ZipFile(entry["source"], "a") as archive:
        archive.writestr("other.bin", WHOLE)
    with open(entry["source"], "rb") as stream, pytest.raises(Failure, match=r"holds 2 \.bin files"):
        store(host, cards.entry(tmp_path, PSID, NEW, stream.read()))


def test_a_flash_that_is_cut_off_is_finished_by_the_next_run(host, tmp_path):
    host.card("3b", "ib", cut_off=True)
    with pytest.raises(Failure, match="cut off by signal 9"):
        store(host, cards.entry(tmp_path, PSID, NEW))
    store(host, cards.entry(tmp_path, PSID, NEW))
    assert held(host) == [(NEW, 1)] and change.STATE.read()["flashing"] == []


def test_a_lock_that_is_not_ours_is_not_cleared(host, tmp_path):
    host.card("3b", "ib", locked=True)
    plan = host.plan(ib_adapter_firmware=[cards.entry(tmp_path, PSID, NEW)], ib_adapter_allow_flash=True)
    assert "Can not obtain Flash semaphore" in plan["refusals"]


def test_a_value_that_the_card_refuses_is_named(host):
    host.card("3b", "ib")
    with pytest.raises(Failure, match="did not set PCI_WR_ORDERING=loose on mlx5_0: -E- Unknown value loose"):
        store(host, ib_adapter_settings={"PCI_WR_ORDERING": "loose"})
