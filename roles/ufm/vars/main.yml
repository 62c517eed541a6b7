---
__ufm_plan: "{{ lookup('ibstack.infiniband._ib_schedule', 'plan', 'ufm') }}"
