---
__ib_health_plan: "{{ lookup('ibstack.infiniband._ib_schedule', 'plan', 'ib_health') }}"
