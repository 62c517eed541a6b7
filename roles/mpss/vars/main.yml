---
__mpss_plan: "{{ lookup('ibstack.infiniband._ib_schedule', 'plan', 'mpss') }}"
