---
__ofed_plan: "{{ lookup('ibstack.infiniband._ib_schedule', 'plan', 'ofed') }}"
