# SPDX-License-Identifier: GPL-3.0-or-later
"""Numbers, `omit` and JSON text as Ansible hands them over, on each supported ansible-core."""

import json
import subprocess

import pytest

from tests.support import cores
from tests.support.inventories import ROOT

INVENTORY = """
ib_nodes:
  hosts:
    n1.rack1:
      ipoib_interfaces:
        - {name: ib0, mtu: "{{ nothing | default(omit) }}", guid: 0002000300001001}
        - "{{ nothing | default(omit) }}"
        - {parent: ib0, pkey: 0010}
        - {parent: ib0, pkey: 1000}
        - {parent: ib0, pkey: 0x1f41}
        - {parent: ib0, pkey: 17}
      ipoib_timeout: "{{ nothing | default(omit) }}"
      ib_port_guids: [0002000300001002, 24:11:07:03:00:11:22:33, 783964675508001]
    n1.rack2:
      ipoib_interfaces: '[{"name": "ib0", "mtu": 4092}]'
      ib_health_expect: "{'ports': 2}"
    n2:
      ib_port_guids: [9803903000123456]
      ipoib_interfaces: '[{"name":'
"""
READ = """
import json, sys
from tests.support import inventories
settings, complaints = inventories.read(sys.argv[1])
print(json.dumps({"settings": settings, "complaints": complaints}))
"""


@pytest.fixture(scope="module", params=cores.CORES)
def read(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("typed") / "hosts.yml"
    path.write_text(INVENTORY)
    start = "from ansible.plugins.loader import init_plugin_loader; init_plugin_loader([sys.argv[2]])"
    argv = [cores.environment(request.param) / "python", "-c", f"import sys; {start}{READ}", path, ROOT / "collections"]
    done = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_r21_omit_leaves_a_key_an_item_or_a_variable_out(read):
    own = read["settings"]["n1.rack1"]["ipoib"]
    assert (own["interfaces"][0]["mtu"], len(own["interfaces"]), own["timeout"]) == (None, 5, 60)


def test_r10_only_a_pkey_that_was_typed_with_four_digits_is_in_doubt(read):
    doubts = [each["doubt"] and each["doubt"][3] for each in read["settings"]["n1.rack1"]["ipoib"]["interfaces"][1:]]
    assert doubts == ['Write "0x0010" or "0x0008", in quotes', 'Write "0x1000" or "0x03e8", in quotes', None, None]


def test_a_guid_of_digits_is_hexadecimal_or_refused_with_both_readings(read):
    own = read["settings"]["n1.rack1"]
    assert own["ipoib"]["interfaces"][0]["select"] == {"guid": "0x0002000300001001"}
    assert own["opensm"]["guids"] == ["0x0002000300001002", "0x2411070300112233", f"0x{783964675508001:016x}"]
    assert f"0x9803903000123456, or the decimal number of 0x{9803903000123456:016x}" in read["complaints"][0]


def test_r11_json_text(read):
    own = read["settings"]["n1.rack2"]
    assert (own["ipoib"]["interfaces"][0]["mtu"], own["ib_health"]["expect"]["ports"]) == (4092, 2)
    assert len(read["complaints"]) == 2 and "starts like JSON, but is cut short" in read["complaints"][1]
