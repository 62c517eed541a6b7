---
- name: Change UFM's partitions  # noqa: run-once[task]
  ibstack.infiniband._ib_ufm_partitions:
  run_once: true

- name: Verify
  ibstack.infiniband._ib_plan:
    roles: [ufm_partitions]
    stage: verify
