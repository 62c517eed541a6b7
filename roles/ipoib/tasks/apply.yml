---
- name: Say what will change
  ansible.builtin.debug:
    msg: "{{ __ib_plan.ipoib.steps + __ib_plan.ipoib.notices }}"

- name: Change the files and the interfaces, or neither
  ibstack.infiniband._ib_ipoib_apply:
    change: "{{ __ib_plan.ipoib.change }}"
    allow_restart: "{{ __ib_plan.ipoib.allow_restart }}"
    timeout: "{{ __ib_plan.ipoib.timeout }}"

- name: Verify
  ansible.builtin.import_role:
    name: ibstack.infiniband.ib_common
    tasks_from: verify
    rolespec_validate: false
  vars:
    ib_common_roles: [ipoib]
