---
- name: Summarize  # noqa: run-once[task]
  ibstack.infiniband._ib_rollout:
    step: summary
  run_once: true

- name: Fail the hosts that need attention
  ibstack.infiniband._ib_rollout:
    step: verdict
