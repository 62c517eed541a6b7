---
__ib_check_plan: "{{ lookup('ibstack.infiniband._ib_schedule', 'plan', 'ib_check') }}"
