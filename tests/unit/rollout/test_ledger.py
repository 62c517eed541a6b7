"""When a rollout starts and stops."""

import pytest
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.steps import Step
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._core.store import Store
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ib_rollout import planner, report
from ansible_collections.ibstack.infiniband.plugins.plugin_utils._ib_rollout.ledger import Ledger

HOSTS = [f"cn{number:02}" for number in range(1, 25)]
CHANGE = Step("change")


def enlisted(directory, missing=None, step=CHANGE, slurm=None, opensm=None, own_variables=None, **variables):
    """`missing` maps hosts to the kind of their failure, and the other mappings to what is special about them."""
    store, missing = Store(directory), missing or {}
    ledger = Ledger(store)
    for host in HOSTS:
        inputs = Inputs(host, variables | (own_variables or {}).get(host, {}), {"ib_nodes": HOSTS})
        own = planner.settings(inputs)
        store.save("settings", host, {"settings": {"ib_rollout": own, "ib_common": inputs.common}})
        if host in missing:
            store.save("failure", host, {"kind": missing[host]})
            continue
        plan = {**own, "steps": [step] if step else [], "reboot": [], "due": [], "slurm": {"path": ""}}
        plans = {"ib_rollout": plan | {"unfinished": False, "controller": False}}
        if host in (opensm or {}):
            plans["opensm"] = {"reboot": [], **opensm[host]}
        store.save("plans", host, plans)
        store.save("observation", host, {"facts": {"devices": []}})
        ledger.enlist(host, [], (slurm or {}).get(host, {"name": host}) if own["scheduler"] == "slurm" else {})
    return ledger


def roll(ledger, failing=(), lost=()):
    """The stock of each batch that runs."""
    ledger.make_schedule(HOSTS, [], check_mode=False)
    stocks = []
    for batch in ledger.batches_to_run():
        for host in set(batch) - set(lost):
            ledger.record(host, *(("failed", "broken") if host in failing else ("done", "")))
        stocks.append(ledger.take_stock(batch[0]))
        if stocks[-1]["stop"]:
            break
    return stocks


@pytest.mark.parametrize(
    ("limit", "failing", "batches", "verdict"),
    [
        (1, [], 6, "The rollout is complete."),
        (9, ["cn01"], 1, "The rollout stopped: the canary, cn01, did not pass."),
        (1, ["cn02"], 2, "The rollout stopped: 1 failed, and ib_rollout_max_failures is 1."),
        (2, ["cn02", "cn09"], 4, "The rollout stopped: 2 failed, and ib_rollout_max_failures is 2."),
        (3, ["cn02", "cn09"], 6, "The rollout ran to its end, but not every host is done."),
    ],
)
def test_the_failure_limit(tmp_path, limit, failing, batches, verdict):
    ledger = enlisted(tmp_path, ib_rollout_max_failures=limit)
    assert len(roll(ledger, failing)) == batches
    assert report.summary(ledger.schedule, ledger.outcomes()).splitlines()[0] == verdict


def test_a_lost_host_counts_and_a_sound_one_tells_slurm(tmp_path):
    last = roll(enlisted(tmp_path), lost=["cn03"])[-1]
    reason = "failed: the connection to the host was lost"
    assert (last["stop"], last["progress"]) == (True, "Batch 2 of 6: cn02 done, cn03 failed.")
    assert last["drain"] == [
        {"node": "cn03", "reason": reason, "canary": False, "witness": {"host": "cn01", "path": ""}}
    ]


@pytest.mark.parametrize(
    ("kind", "node", "limit", "starts"),
    [
        ("unreachable", {"ours": False, "canary": False}, 1, True),
        ("unreachable", {"ours": True, "canary": False}, 1, False),
        ("unreachable", {"ours": True, "canary": False}, 3, True),
        ("unreachable", {"ours": True, "canary": True}, 3, False),
        ("unreachable", None, 3, False),
        ("refused", {"ours": False, "canary": False}, 3, False),
    ],
)
def test_only_slurm_can_clear_a_missing_host(tmp_path, kind, node, limit, starts):
    ledger = enlisted(tmp_path, {"cn05": kind}, ib_rollout_max_failures=limit)
    ledger.make_schedule(HOSTS, [{"name": "cn05", **node}] if node else [], check_mode=False)
    assert bool(ledger.batches_to_run()) == starts


def test_slurm_is_asked_for_a_missing_host_by_its_node_name(tmp_path):
    ledger = enlisted(tmp_path, {"cn05": "unreachable"}, own_variables={"cn05": {"ib_rollout_slurm_node": "gpu5"}})
    assert ledger.roll_call(HOSTS) == {"host": "cn01", "path": "", "names": ["gpu5"]}


def test_a_diskless_canary_is_known_by_its_drain(tmp_path):
    ledger = enlisted(tmp_path, slurm={"cn09": {"name": "cn09", "ours": True, "canary": True}})
    [stock] = roll(ledger, failing=["cn09"])
    assert (ledger.schedule["canaries"], stock["drain"][0]["canary"]) == (["cn09"], True)


def test_hosts_that_nothing_drains_go_alone_after_compute(tmp_path):
    ledger = enlisted(
        tmp_path, slurm={"cn01": {}, "cn02": {}}, own_variables={"cn03": {"ib_rollout_scheduler": "none"}}
    )
    batches = ledger.make_schedule(HOSTS, [], check_mode=False)["batches"]
    assert (batches[0], batches[-3:]) == (["cn04"], [["cn01"], ["cn02"], ["cn03"]])
    assert ledger.make_schedule(HOSTS[:3], [], check_mode=False)["batches"] == [["cn01"], ["cn02"], ["cn03"]]


@pytest.mark.parametrize("scheduler", ["none", "hooks"])
def test_a_cluster_without_slurm_still_goes_in_batches(tmp_path, scheduler):
    hooks = dict.fromkeys(("drain", "wait", "resume"), __file__)
    ledger = enlisted(tmp_path, ib_rollout_scheduler=scheduler, ib_rollout_hooks=hooks, ib_rollout_max_failures=2)
    assert len(roll(ledger, failing=["cn02"])) == 6


@pytest.mark.parametrize("server", [{}, {"controller": True}])
def test_the_partner_of_a_failed_server_is_left_alone(tmp_path, server):
    ledger = enlisted(tmp_path, slurm={"cn01": server, "cn02": server}, ib_rollout_max_failures=9)
    roll(ledger, failing=["cn01"])
    assert ledger.schedule["stopped"].startswith("the server cn01 failed")
    assert ledger.outcome("cn02") is None


@pytest.mark.parametrize(
    ("plan", "words"),
    [({"elsewhere": ["sm2"]}, "could take sm2 down"), ({"rekeys": True}, "Run site.yml --tags opensm first")],
)
def test_a_slice_and_new_manager_keys_are_refused_before_any_drain(tmp_path, plan, words):
    ledger = enlisted(tmp_path, opensm={"cn24": plan})
    ledger.make_schedule(HOSTS, [], check_mode=False)
    assert ledger.batches_to_run() == []
    assert words in report.verdict(ledger.outcome("cn24"))


def test_a_slice_whose_manager_needs_no_change_is_not_refused(tmp_path):
    ledger = enlisted(tmp_path, step=None, opensm={"cn24": {"elsewhere": ["sm2"]}})
    assert ledger.make_schedule(HOSTS, [], check_mode=False)["stopped"] == ""


def test_check_mode_runs_no_batch(tmp_path):
    ledger = enlisted(tmp_path)
    assert ledger.make_schedule(HOSTS, [], check_mode=True)["batches"]
    assert ledger.batches_to_run() == []


def test_a_change_of_partitions_is_sent_to_site_yml_before_any_drain(tmp_path):
    ledger = enlisted(tmp_path, step=Step("wait for the key table (0x8010 is missing)", kind="keys"))
    ledger.make_schedule(HOSTS, [], check_mode=False)
    assert ledger.batches_to_run() == []
    assert "Run site.yml --tags opensm first" in report.verdict(ledger.outcome("cn01"))


def test_a_role_that_has_not_run_yet_asks_for_no_reboot(tmp_path):
    store = Store(tmp_path)
    store.save("plans", "cn01", {"lnet": {"steps": ["write lnet.conf"], "reboot": ["its networks change"]}})
    Ledger(store).forget("cn01")
    assert store.load("plans", "cn01") == {"lnet": {"steps": ["write lnet.conf"], "reboot": []}}


@pytest.mark.parametrize(("step", "steps"), [(None, []), (CHANGE, ["change", "install the rules"])])
def test_no_host_is_drained_for_the_check_command_alone(tmp_path, step, steps):
    ledger, store = enlisted(tmp_path, step=step), Store(tmp_path)
    plan = {"steps": [Step("install the rules")], "reboot": []}
    store.save("plans", "cn01", store.load("plans", "cn01") | {"ib_check": plan})
    warning = ledger.enlist("cn01", ["ib_check"], {"name": "cn01"})["warning"]
    ledger.make_schedule(HOSTS, [], check_mode=False)
    assert (ledger.steps().get("cn01", []), "site.yml --tags ib_check" in warning) == (steps, not steps)
