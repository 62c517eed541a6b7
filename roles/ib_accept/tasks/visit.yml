---
- name: Tell each host that the run goes on
  ibstack.infiniband._ib_accept:
    step: watch
    until: "{{ __ib_accept_visit }}"
