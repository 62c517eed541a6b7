---
__ipoib_plan: "{{ lookup('ibstack.infiniband._ib_schedule', 'plan', 'ipoib') }}"
