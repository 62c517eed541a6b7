---
- name: Stop the hosts that were refused
  ibstack.infiniband._ib_plan:
    roles: [site]
    stage: preflight
  register: __ib_common_admitted
