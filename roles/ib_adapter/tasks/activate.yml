---
- name: Reset
  when: __ib_adapter_plan.activation == 'reset'
  block:
    - name: Check that the host may lose its ports
      ansible.builtin.include_role:
        name: ibstack.infiniband.ib_common
        tasks_from: recheck
        rolespec_validate: false
      vars:
        __ib_common_reboots: false
      when: not ansible_check_mode

    - name: Reset the cards
      ibstack.infiniband._ib_adapter:
        step: reset
        orders: "{{ __ib_adapter_plan.orders }}"
        said: "{{ __ib_adapter_plan.said.load }}"

    - name: See what the reset has loaded
      ansible.builtin.import_tasks: look.yml

- name: Reboot for what is not loaded
  ansible.builtin.include_tasks: reboot.yml
  when: __ib_adapter_plan.activation == 'reboot'
