"""The metrics and alerts of ibstack-check, with the real node_exporter and promtool."""

import socket
import subprocess
import time
import urllib.request

import pytest
import yaml
from ansible_collections.ibstack.infiniband.plugins.module_utils._ib_check.formats import as_prometheus

from tests.support.checked_host import CheckedHost
from tests.support.containers import REPOSITORY
from tests.support.sysfs import NO_CABLE, Tree

ALERTS = REPOSITORY / "roles/ib_check/files/alerts.yml"
SETTINGS = {"interval": 60}


def promtool(*words, text=None):
    done = subprocess.run(["promtool", *words], input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def served(directory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    options = ["--collector.disable-defaults", "--collector.textfile", "--collector.textfile.directory=."]
    argv = ["prometheus-node-exporter", f"--web.listen-address={address}", *options]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(argv, user="nobody", stderr=subprocess.DEVNULL, cwd=directory) as exporter:
        try:
            while exporter.poll() is None:
                try:
                    return direct.open(f"http://{address}/metrics", timeout=60).read().decode().splitlines()
                except OSError:
                    time.sleep(0.05)
        finally:
            exporter.kill()
    raise AssertionError(f"node_exporter ended with {exporter.returncode}")


def test_node_exporter_serves_what_the_command_wrote(tmp_path):
    tree = Tree(tmp_path)
    tree.adapter().port()
    tree.adapter('odd"na\\me').port(**NO_CABLE)
    host = CheckedHost(tree, more="umask 077", ib_health_expect={"ports": 2, "rate_gbps": 200})
    assert host.run("--format prometheus --output /tmp/ibstack.prom").returncode == 1
    promtool("check", "metrics", text=tree.path("/tmp/ibstack.prom").read_text())
    assert {
        "node_textfile_scrape_error 0",
        'ibstack_finding{id="link-down",severity="error",subject="odd\\"na\\\\me port 1"} 1',
        'ibstack_findings{severity="error"} 1',
        "ibstack_check_success 1",
        "ibstack_ports_active 1",
        "ibstack_expected_rate_bytes_per_second 2.5e+10",
    } <= set(served(tree.path("/tmp")))


def metrics(minute, *findings, unchecked=None):
    found = [{"id": name, "severity": severity, "subject": "mlx5_0 port 1"} for name, severity in findings]
    report = {"findings": found, "unchecked": unchecked, "time": minute * 60, "ports_expected": 1, "ports_active": 1}
    return as_prometheus(report | {"rate_expected_gbps": None}, SETTINGS)


def test_a_run_that_could_not_check_claims_no_count():
    text = metrics(0, unchecked="no answer")
    promtool("check", "metrics", text=text)
    assert "ibstack_check_success 0\n" in text and "ibstack_findings" not in text


@pytest.mark.parametrize(
    ("each_minute", "firing"),
    [
        (lambda minute: metrics(minute, ("manager-not-checked", "info")), None),
        (lambda minute: metrics(minute, ("link-down", "error")), "InfiniBandError"),
        (lambda minute: metrics(minute, ("pcie-degraded", "warning")), "InfiniBandWarning"),
        (lambda minute: metrics(minute, *[("link-errors-growing", "error")] * (minute == 3)), "InfiniBandLinkErrors"),
        (lambda minute: metrics(minute, unchecked="no answer"), "InfiniBandNotChecked"),
        (lambda minute: metrics(0), "InfiniBandCheckStale"),
    ],
)
def test_each_alert_fires_on_the_commands_own_metrics_and_alone(tmp_path, each_minute, firing):
    runs = [dict(line.rsplit(" ", 1) for line in each_minute(m).splitlines() if line[0] != "#") for m in range(21)]
    series = [{"series": name, "values": " ".join(run.get(name, "_") for run in runs)} for name in set().union(*runs)]
    samples = [{"labels": f'{{alertname="{firing}"}}', "value": 1}] * bool(firing)
    question = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "20m",
        "exp_samples": samples,
    }
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [question]}
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"rule_files": [str(ALERTS)], "tests": [test]}))
    promtool("test", "rules", tmp_path / "test.yml")


def test_promtool_passes_the_rules():
    promtool("check", "rules", "--lint-fatal", ALERTS)
