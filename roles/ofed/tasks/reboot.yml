---
# Also for other playbooks, as after a kernel update. It reboots only under ib_reboot.
- name: Plan the reboot
  ibstack.infiniband._ib_plan:
    roles: [ofed]
    stage: refresh
    observe: true

- name: Refuse to reboot without consent
  ansible.builtin.fail:
    msg: The host must reboot, which needs ib_reboot and ib_activate to be true.
  when: not (__ofed_plan.options.reboot and __ofed_plan.options.activate)

- name: Check that the host may reboot
  ansible.builtin.include_role:
    name: ibstack.infiniband.ib_common
    tasks_from: recheck
    rolespec_validate: false

- name: Arm the timer that restores the old stack if the management network is lost
  ibstack.infiniband._ib_stack:
    step: guard
    wanted: "{{ __ofed_plan.options }}"

- name: Reboot
  ansible.builtin.reboot:
    msg: Rebooting for the InfiniBand driver stack
    reboot_timeout: "{{ __ofed_plan.reboot_timeout }}"

- name: Confirm that the host came back with the new stack
  ibstack.infiniband._ib_stack:
    step: confirm
    wanted: "{{ __ofed_plan.options }}"
