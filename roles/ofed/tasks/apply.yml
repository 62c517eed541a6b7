---
- name: Change the stack
  ansible.builtin.include_tasks: change.yml
  when: __ofed_plan.change is not none

- name: Install the distribution's packages, and load the modules now and at boot
  ibstack.infiniband._ib_apply:
    role: ofed

- name: Reboot into the new stack
  ansible.builtin.include_tasks: reboot.yml
  when: __ofed_plan.reboot_now and not ansible_check_mode

- name: Verify
  ibstack.infiniband._ib_plan:
    roles: [ofed]
    stage: verify
    observe: true

- name: Say that a reboot is due
  ansible.builtin.debug:
    msg: >-
      A reboot is due: {{ __ofed_plan.reboot | join('; ') }}.
      Reboot the host, or run again with ib_reboot: true.
  when: __ofed_plan.reboot | length > 0
