# SPDX-License-Identifier: GPL-3.0-or-later
"""The modules ufm_info and ufm_partition under ansible-playbook, against the stand-in."""

import json
import subprocess

from tests.standins.ufm_api import PASSWORD, TOKEN, USER, Ufm
from tests.support.containers import REPOSITORY, environment

A, B = "0x0002c90300000001", "0x0002c90300000002"


def test_the_modules_check_and_change_once(tmp_path):
    with Ufm(tmp_path) as ufm:
        ufm.host("cn1", [A, B], ufm.switch("leaf1", 0x1000), manager="activeSM")
        access = {"url": ufm.url, "ca_path": str(ufm.ca_path)}
        make = {"ibstack.infiniband.ufm_partition": access | {"token": TOKEN, "pkey": "0x10", "members": [A, B]}}
        gone = {"ibstack.infiniband.ufm_partition": access | {"token": TOKEN, "pkey": "0x10", "state": "absent"}}
        info = {"ibstack.infiniband.ufm_info": access | {"username": USER, "password": PASSWORD}}
        tasks = [make | {"check_mode": True}, make, make, info, gone]
        tasks = [task | {"register": f"r{number}"} for number, task in enumerate(tasks)]
        tasks.append({"copy": {"content": "{{ [r0, r1, r2, r3, r4] | to_json }}", "dest": str(tmp_path / "results")}})
        (tmp_path / "play.json").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
        command = ["ansible-playbook", "--diff", "-vvv", tmp_path / "play.json"]
        done = subprocess.run(command, cwd=REPOSITORY, env=environment(), capture_output=True, text=True, input="")
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"+{A} full" in done.stdout and "secret" not in done.stdout + done.stderr
    results = json.loads((tmp_path / "results").read_text())
    assert [each["changed"] for each in results] == [True, True, False, False, True]
    assert [method for method, *_ in ufm.changes()] == ["POST", "POST", "DELETE"]
    found = results[3]
    assert found["managers"] == [{"guid": A, "name": "cn1", "state": "master"}]
    assert (found["version"], found["switches"][0]["model"], found["alarms"]) == ("6.22.1-7", "MQM8700", [])
    assert [link["a"]["guid"] for link in found["links"]] == [A, B] and len(found["ports"]) == 4
    assert [(each["pkey"], list(each["members"])) for each in found["partitions"]] == [
        ("0x0010", [A, B]),
        ("0x7fff", []),
    ]
