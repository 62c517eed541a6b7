---
- name: Set the time for {{ __ib_accept_next.round }}
  ibstack.infiniband._ib_accept:
    step: start

- name: Wait for the results
  ibstack.infiniband._ib_accept:
    step: finish

- name: Go on
  ansible.builtin.include_tasks: rounds.yml
