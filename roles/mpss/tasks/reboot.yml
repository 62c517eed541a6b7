---
- name: Check that the host may reboot
  ansible.builtin.include_role:
    name: ibstack.infiniband.ib_common
    tasks_from: recheck
    rolespec_validate: false

- name: Reboot
  ansible.builtin.reboot:
    msg: Rebooting for Intel MPSS
    reboot_timeout: "{{ __mpss_plan.reboot_timeout }}"

- name: Confirm, and plan the rest
  ansible.builtin.import_tasks: confirm.yml

- name: Wait for the cards
  ibstack.infiniband._ib_mpss_cards:
    step: "{{ __mpss_plan.start.step }}"
    micctrl: "{{ __mpss_plan.start.micctrl }}"
    timeout: "{{ __mpss_plan.start.timeout }}"
  when: __mpss_plan.start is not none
