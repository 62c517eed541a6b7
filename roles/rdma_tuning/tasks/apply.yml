---
- name: Write the limits and unit settings, and bring running services into line
  ibstack.infiniband._ib_apply:
    role: rdma_tuning

- name: Verify
  ibstack.infiniband._ib_plan:
    roles: [rdma_tuning]
    stage: verify
    observe: true
