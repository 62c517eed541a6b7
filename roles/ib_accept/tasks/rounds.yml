---
- name: Plan the next round  # noqa: run-once[task]
  ibstack.infiniband._ib_accept:
    step: plan
  run_once: true
  register: __ib_accept_next

- name: Run it
  ansible.builtin.include_tasks: round.yml
  when: __ib_accept_next.round | length > 0
