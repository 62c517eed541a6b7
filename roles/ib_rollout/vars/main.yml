---
__ib_rollout_plan: "{{ lookup('ibstack.infiniband._ib_schedule', 'plan', 'ib_rollout') }}"
__ib_rollout_health: "{{ lookup('ibstack.infiniband._ib_schedule', 'plan', 'ib_health') }}"
