"""Scans of a subnet's counters that miss a node. tests/integration runs the real ibqueryerrors."""

import pytest
from ansible_collections.ibstack.infiniband.plugins.module_utils._fabric import survey as _survey
from ansible_collections.ibstack.infiniband.plugins.module_utils._system.commands import Result

SILENT, UNSEEN = "silent", "unseen"
WARNING = "ibwarn: [7] print_errors: IB_GSI_PORT_COUNTERS query failed on cn003 mlx5_0, Lid 6 port 1\n"


def scan(count):
    listed = f"   GUID 0xa1 port 1: [LinkDownedCounter == {count}]\n" if count not in (0, SILENT, UNSEEN) else ""
    out = f"   GUID 0xb1 port 1: [PortRcvErrors == 9]\n{listed}\n## Summary: {11 + (count != UNSEEN)} nodes checked\n"
    return Result(1, out, WARNING if count == SILENT else "")


@pytest.mark.parametrize(
    ("counts", "growth", "problem"),
    [
        ([0, 3], 3, None),
        ([SILENT, 3, 3], 0, None),
        ([UNSEEN, 3, 3], 0, None),
        ([SILENT, 3, 5], 2, None),
        ([3, SILENT, 5], 2, None),
        ([SILENT, SILENT], 0, 'no answer from "cn003 mlx5_0" (LID 6)'),
        ([SILENT, 3, SILENT], 0, 'no answer from "cn003 mlx5_0" (LID 6)'),
    ],
)
def test_growth_needs_two_answers(monkeypatch, counts, growth, problem):
    answers = [Result(0, "", ""), *map(scan, counts)]
    monkeypatch.setattr(_survey, "run", lambda argv, timeout: answers.pop(0))
    monkeypatch.setattr(_survey, "_ask_managers", lambda record, known: [{"state": "master"}])
    (subnet,) = _survey.survey([{"device": "mlx5_0", "port": 1, "guid": None}], [], 0, 1)
    before, after = (
        sum(row["counters"].get("LinkDownedCounter", 0) for row in subnet["errors"][key]) for key in ("before", "after")
    )
    assert (after - before, subnet["problems"].get("counters"), answers) == (growth, problem, [])
