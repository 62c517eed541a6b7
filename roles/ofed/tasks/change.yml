---
- name: Install, repair or extend the stack
  ansible.builtin.include_tasks: switch.yml
  when: __ofed_plan.change not in ['reload', 'restore']

- name: Load the new stack, or roll back an interrupted change
  ibstack.infiniband._ib_stack:
    step: "{{ __ofed_plan.change }}"
    wanted: "{{ __ofed_plan.options }}"
  changed_when: true
  when: __ofed_plan.change in ['reload', 'restore']

- name: Confirm that the host can still be reached
  ibstack.infiniband._ib_stack:
    step: confirm
    wanted: "{{ __ofed_plan.options }}"
  when: not ansible_check_mode

- name: See what the change has left to do
  ibstack.infiniband._ib_plan:
    roles: [ofed]
    stage: refresh
    observe: true
