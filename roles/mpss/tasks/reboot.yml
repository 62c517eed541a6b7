---
- name: Prove that the next kernel has the RDMA modules
  ansible.builtin.import_role:
    name: ibstack.infiniband.ofed
    tasks_from: prove
    rolespec_validate: false

- name: Check that the rollout may still take the host down
  ansible.builtin.include_role:
    name: ibstack.infiniband.ib_rollout
    tasks_from: recheck
    rolespec_validate: false
  when: __ib_in_rollout | default(false)

- name: Reboot
  ansible.builtin.reboot:
    msg: Rebooting for Intel MPSS
    reboot_timeout: "{{ __ib_plan.mpss.reboot_timeout }}"

- name: Confirm, and plan the rest
  ansible.builtin.import_tasks: confirm.yml

- name: Wait for the cards
  ibstack.infiniband._ib_mpss_cards:
    step: "{{ __ib_plan.mpss.start.step }}"
    micctrl: "{{ __ib_plan.mpss.start.micctrl }}"
    timeout: "{{ __ib_plan.mpss.start.timeout }}"
  when: __ib_plan.mpss.start is not none
