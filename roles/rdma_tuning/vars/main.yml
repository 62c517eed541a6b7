---
__rdma_tuning_plan: "{{ lookup('ibstack.infiniband._ib_schedule', 'plan', 'rdma_tuning') }}"
