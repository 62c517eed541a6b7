---
__ufm_partitions_plan: "{{ lookup('ibstack.infiniband._ib_schedule', 'plan', 'ufm_partitions') }}"
