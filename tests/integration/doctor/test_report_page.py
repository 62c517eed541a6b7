"""report.yml from end to end, and its page in headless Chromium."""

import json
import shutil
import subprocess

import pytest
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric import engine
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._fabric.parse import parse
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._report import document, page
from selenium import webdriver
from selenium.webdriver.common.by import By

from tests.support.cabling import as_csv, checked, railed, swap
from tests.support.containers import REPOSITORY, environment
from tests.support.fabrics import Plan, fat_tree, fleet, saved, three_tiers

HOSTILE = "</script><img src=x onerror=alert(1)>{{7*7}}&amp;"


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "no-sandbox", "disable-gpu", "disable-background-networking", "window-size=1280,900"):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    def open_page(cluster):
        report = document.build(cluster, engine.diagnose(cluster), "2026-01-15T09:30:00Z")
        (tmp_path / "report.html").write_text(page.render(report), encoding="utf-8")
        browser.get((tmp_path / "report.html").as_uri())
        return browser

    yield open_page
    assert browser.get_log("browser") == []


def texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def click(browser, tag, text):
    browser.find_element(By.XPATH, f"//*[local-name()='{tag}'][.='{text}']").click()


def test_verdict_first_and_nothing_loaded(show):
    plan = fat_tree()
    plan.set_rate("cn006", "1xHDR")
    browser = show(fleet(plan))
    assert texts(browser, "h1, h2") == ["1 warning", "Findings", "Hosts", "Fabric"]
    assert texts(browser, ".node.warning text") == ["leaf2"]
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


def test_the_host_table_sorts_by_number_and_filters(show):
    browser = show(fleet(fat_tree(), {"cn004": {"rate_gbps": 56}, "cn007": {"rate_gbps": 1000}}))

    def hosts():
        return texts(browser, "#hosts tbody tr:not([hidden]) td:first-child")

    click(browser, "button", "Host")
    assert hosts() == [f"cn00{number}" for number in range(1, 9)]
    click(browser, "button", "Gb/s")
    assert (hosts()[0], hosts()[-1]) == ("cn004", "cn007")
    click(browser, "button", "Gb/s")
    assert hosts()[0] == "cn007"
    browser.find_element(By.ID, "filter").send_keys("odd-rate")
    assert hosts() == ["cn004"]


def test_descriptions_stay_text(show):
    plan = fat_tree()
    plan["leaf1"].description = plan["cn001"].description = HOSTILE
    plan.set_rate("cn001", "1xSDR")
    browser = show(saved(plan.text()))
    browser.find_element(By.CSS_SELECTOR, ".node.warning").click()
    assert HOSTILE in texts(browser, "#findings .subject")[0]
    assert texts(browser, "#chosen tr.warning td") == ["1", HOSTILE, "1", "1xSDR"]
    assert browser.find_elements(By.TAG_NAME, "img") == []


def test_a_vanished_cable_and_a_fabric_with_no_switch_are_drawn(show):
    plan = fat_tree()
    before = {"fabric": parse(plan.text())}
    plan.unplug("spine1", 1)
    assert len(texts(show(fleet(plan, snapshot=before)), "path.bad.error.gone")) == 1
    pair = Plan()
    pair.add("cn001")
    pair.add("cn002")
    pair.connect("cn001", "cn002")
    assert texts(show(saved(pair.text())), ".node text") == ["cn001 mlx5_0", "cn002 mlx5_0"]


def test_400_switches_stay_readable(show):
    plan = three_tiers(8)
    plan.set_rate("pod3-spine7", "1xHDR", port=25)
    browser = show(saved(plan.text()))
    boxes = browser.execute_script(
        "return [...document.querySelectorAll('.node')].map(node => ['rect', 'text'].map("
        "part => node.querySelector(part).getBoundingClientRect().toJSON()))"
    )
    assert len(boxes) == 400
    for box, label in boxes:
        assert label["height"] >= 10
        assert box["left"] <= label["left"] < label["right"] <= box["right"] <= 1280
    rectangles = [box for box, label in boxes]
    for index, a in enumerate(rectangles):
        for b in rectangles[:index]:
            assert (
                a["right"] <= b["left"] or b["right"] <= a["left"] or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]
            )
    assert texts(browser, ".node.warning text") == ["pod3-spine7", "pod3-leaf5"]
    assert len(texts(browser, "path.bad")) == 1
    click(browser, "text", "pod1-leaf1")
    assert len(texts(browser, ".node.peer")) == 20


def report(directory, *arguments, playbook=REPOSITORY / "playbooks/report.yml"):
    command = ["ansible-playbook", str(playbook), *arguments]
    env = environment(ANSIBLE_CONFIG=str(REPOSITORY / "ansible.cfg"))
    return subprocess.run(command, cwd=directory, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def test_a_saved_file_with_no_hosts_and_a_snapshot(tmp_path):
    plan = fat_tree()
    plan["leaf1"].description = HOSTILE
    (tmp_path / "fabric.txt").write_text(plan.text())
    given = ["-e", "ib_fabric_file=fabric.txt", "-e", "ib_fabric_snapshot=cabling.json"]
    first = report(tmp_path, *given, "-e", "ib_fabric_save_snapshot=yes")
    assert first.returncode == 0, first.stdout + first.stderr
    assert "Nodes=cn[005-008]" in (tmp_path / "ib-report/topology.conf").read_text()
    plan.unplug("cn003")
    (tmp_path / "fabric.txt").write_text(plan.text())
    second = report(tmp_path, *given)
    assert second.returncode == 2
    assert f'cn003: error cable-vanished: "{HOSTILE}" port 3' in second.stdout
    assert json.loads((tmp_path / "ib-report/report.json").read_text())["counts"]["error"] == 1


def test_a_file_that_is_cut_short_writes_nothing(tmp_path):
    (tmp_path / "fabric.txt").write_text(fat_tree().text()[:2000])
    result = report(tmp_path, "-e", "ib_fabric_file=fabric.txt")
    assert result.returncode == 2
    assert "cut short" in result.stdout
    assert not (tmp_path / "ib-report").exists()


def test_the_filters_in_a_playbook(tmp_path):
    plan = fat_tree()
    plan["cn001"].description = "cn001 {{ 7 * 7 }}"
    (tmp_path / "fabric.txt").write_text(plan.text())
    texts = {
        "topology.conf": "{{ fabric | ibstack.infiniband.slurm_topology }}",
        "topology.yaml": "{{ fabric | ibstack.infiniband.slurm_topology(format='yaml') }}",
        "map": "{{ fabric | ibstack.infiniband.ib_node_name_map }}",
    }
    checks = [
        "fabric.links | length == 12",
        "'Nodes=cn[001-004]' in made['topology.conf']",
        "(made['topology.yaml'] | from_yaml)[0].tree.switches | length == 3",
        "'7 * 7' in made.map",
    ]
    tasks = [
        {"set_fact": {"fabric": "{{ lookup('file', 'fabric.txt') | ibstack.infiniband.ib_fabric }}"}},
        {"assert": {"that": checks}, "vars": {"made": texts}},
    ]
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    result = report(tmp_path, playbook="play.yml")
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_summary_says_what_slurms_topology_lacks(tmp_path):
    plan = fat_tree()
    plan["cn003"].description = "MT4123 ConnectX6 Mellanox Technologies"
    (tmp_path / "fabric.txt").write_text(plan.text())
    done = report(tmp_path, "-e", "ib_fabric_file=fabric.txt")
    words = "Left out: 1 adapter with no host's name, on leaf1 port 3"
    assert (done.returncode, f"topology.conf: {words}" in done.stdout) == (0, True), done.stdout + done.stderr
    assert words in (tmp_path / "ib-report/topology.conf").read_text()


def test_miscabling_is_drawn_and_the_work_list_prints_alone(show, tmp_path):
    plan = railed()
    (tmp_path / "plan").write_text(as_csv(plan).replace("cn008 mlx5_0", HOSTILE))
    swap(plan, ("cn001 mlx5_0", 1), ("cn001 mlx5_1", 1))
    plan.unplug("cn008 mlx5_0")
    for port in list(plan["spine4"].cables):
        plan.unplug("spine4", port)
    browser = show(checked(plan, tmp_path / "plan"))
    assert [len(texts(browser, shape)) for shape in (".dots.misplaced", ".dots.gone", ".bad.gone")] == [2, 1, 16]
    assert texts(browser, ".node.gone text") == ["spine4"]
    click(browser, "text", "leaf1-0")
    assert texts(browser, "#chosen tr.error td:last-child") == ["4xEDR, miswired", "missing", "missing", "missing"]
    assert texts(browser, "#work tbody th") == ["leaf1-0", "leaf1-1", "spine4"]
    assert f"No link: connect it to {HOSTILE} port 1" in texts(browser, "#work td")

    def printed():
        return [name for name in ("findings", "hosts", "work") if browser.find_element(By.ID, name).is_displayed()]

    browser.execute_script("window.print = () => {}")
    browser.execute_script("document.querySelector('#work button').click()")
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    try:
        assert printed() == ["work"]
        browser.execute_script("window.dispatchEvent(new Event('afterprint'))")
        assert printed() == ["findings", "hosts", "work"]
    finally:
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
