---
- name: Install, mend or extend the stack
  ansible.builtin.include_tasks: switch.yml
  when: __ib_plan.ofed.change not in ['reload', 'restore']

- name: Load the new stack, or take back an interrupted change
  ibstack.infiniband._ib_stack:
    step: "{{ __ib_plan.ofed.change }}"
    wanted: "{{ __ib_plan.ofed.options }}"
  changed_when: true
  when: __ib_plan.ofed.change in ['reload', 'restore']

- name: Confirm that the host can still be reached
  ibstack.infiniband._ib_stack:
    step: confirm
    wanted: "{{ __ib_plan.ofed.options }}"
  when: not ansible_check_mode

- name: See what the change has left to do
  ansible.builtin.import_role:
    name: ibstack.infiniband.ib_common
    tasks_from: refresh
    rolespec_validate: false
  vars:
    ib_common_roles: [ofed]
