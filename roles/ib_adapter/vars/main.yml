---
__ib_adapter_plan: "{{ lookup('ibstack.infiniband._ib_schedule', 'plan', 'ib_adapter') }}"
