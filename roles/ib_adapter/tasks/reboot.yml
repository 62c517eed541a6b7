---
- name: Check that the host may reboot
  ansible.builtin.include_role:
    name: ibstack.infiniband.ib_common
    tasks_from: recheck
    rolespec_validate: false
  when: not ansible_check_mode

- name: Note what the reboot is for
  ibstack.infiniband._ib_adapter:
    step: leave
    orders: "{{ __ib_adapter_plan.orders }}"
    said: "{{ __ib_adapter_plan.said.load }}"

- name: Reboot
  ansible.builtin.reboot:
    msg: Rebooting for the InfiniBand adapters
    reboot_timeout: "{{ __ib_adapter_plan.reboot_timeout }}"
  when: not ansible_check_mode

- name: Wait for the cards
  ibstack.infiniband._ib_adapter:
    step: return
    orders: "{{ __ib_adapter_plan.orders }}"

- name: See what the reboot has loaded
  ansible.builtin.import_tasks: look.yml
