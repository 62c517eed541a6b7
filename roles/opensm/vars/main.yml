---
__opensm_plan: "{{ lookup('ibstack.infiniband._ib_schedule', 'plan', 'opensm') }}"
