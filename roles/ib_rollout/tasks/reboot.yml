---
- name: Check that the host may reboot
  ansible.builtin.fail:
    msg: "{{ __ib_rollout_plan.no_reboot }}"
  when: __ib_rollout_plan.no_reboot != ""

- name: Remember which kernel should come up
  ansible.builtin.set_fact:
    __ib_rollout_expected: "{{ __ib_rollout_plan.kernel }}"

- name: Prove the next kernel, and reboot
  ansible.builtin.include_role:
    name: ibstack.infiniband.ofed
    tasks_from: reboot
    rolespec_validate: false

- name: Forget what was observed before the reboot
  ibstack.infiniband._ib_rollout:
    step: forget

- name: See what has come up
  ansible.builtin.import_tasks: look.yml

- name: Check the kernel
  ansible.builtin.fail:
    msg: >-
      The host came back with kernel {{ __ib_rollout_plan.running }}, not {{ __ib_rollout_expected }}.
      See how it boots.
  when: __ib_rollout_plan.running != __ib_rollout_expected
