---
# Also for other playbooks, as after a kernel update. It reboots only under ib_reboot.
- name: Plan the reboot
  ansible.builtin.import_role:
    name: ibstack.infiniband.ib_common
    tasks_from: refresh
    rolespec_validate: false
  vars:
    ib_common_roles: [ofed]

- name: Refuse to reboot without consent
  ansible.builtin.fail:
    msg: The host must reboot, which needs ib_reboot and ib_activate to be true.
  when: not (__ib_plan.ofed.options.reboot and __ib_plan.ofed.options.activate)

- name: Prove the next kernel
  ansible.builtin.import_tasks: prove.yml

- name: Check that the rollout may still take the host down
  ansible.builtin.include_role:
    name: ibstack.infiniband.ib_rollout
    tasks_from: recheck
    rolespec_validate: false
  when: __ib_in_rollout | default(false)

- name: Arm the timer that restores the old stack if the management network is lost
  ibstack.infiniband._ib_stack:
    step: guard
    wanted: "{{ __ib_plan.ofed.options }}"

- name: Reboot
  ansible.builtin.reboot:
    msg: Rebooting for the InfiniBand driver stack
    reboot_timeout: "{{ __ib_plan.ofed.reboot_timeout }}"

- name: Confirm that the host came back with the new stack
  ibstack.infiniband._ib_stack:
    step: confirm
    wanted: "{{ __ib_plan.ofed.options }}"
