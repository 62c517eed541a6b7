---
__gpudirect_plan: "{{ lookup('ibstack.infiniband._ib_schedule', 'plan', 'gpudirect') }}"
