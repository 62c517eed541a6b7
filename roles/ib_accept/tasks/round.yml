---
- name: Set the time for {{ __ib_accept_next.round }}
  ibstack.infiniband._ib_accept:
    step: start

- name: Keep a long load going
  ansible.builtin.include_tasks: visit.yml
  loop: "{{ __ib_accept_next.visits }}"
  loop_control:
    loop_var: __ib_accept_visit

- name: Wait for the results
  ibstack.infiniband._ib_accept:
    step: finish

- name: Go on
  ansible.builtin.include_tasks: rounds.yml
