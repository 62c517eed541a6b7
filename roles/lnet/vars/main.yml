---
__lnet_plan: "{{ lookup('ibstack.infiniband._ib_schedule', 'plan', 'lnet') }}"
