---
- name: Say what is taken over
  ansible.builtin.debug:
    msg: "{{ __ipoib_plan.notices }}"
  when: __ipoib_plan.notices | length > 0

- name: Change the files and the interfaces, or neither
  ibstack.infiniband._ib_ipoib_apply:
    change: "{{ __ipoib_plan.change }}"
    allow_restart: "{{ __ipoib_plan.allow_restart }}"
    timeout: "{{ __ipoib_plan.timeout }}"
  when: __ipoib_plan.steps | length > 0

- name: Verify
  ibstack.infiniband._ib_plan:
    roles: [ipoib]
    stage: verify
    observe: true
