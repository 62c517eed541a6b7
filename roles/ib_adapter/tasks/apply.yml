---
- name: Install the firmware tools
  when: __ib_adapter_plan.installs
  block:
    - name: Install mstflint
      ibstack.infiniband._ib_apply:
        role: ib_adapter
        only_packages: true

    - name: Read the cards
      ansible.builtin.import_tasks: look.yml

- name: Put the images on the host
  ansible.builtin.include_role:
    name: ibstack.infiniband.ib_common
    tasks_from: stage
    rolespec_validate: false
  loop: "{{ __ib_adapter_plan.stage }}"
  loop_control:
    loop_var: __ib_common_stage
    label: "{{ __ib_common_stage.dest | basename }}"

- name: Change what the cards load next
  when: __ib_adapter_plan.said.store | length > 0
  block:
    - name: Check the images, flash them, and set the parameters
      ibstack.infiniband._ib_adapter:
        step: store
        orders: "{{ __ib_adapter_plan.orders }}"
        said: "{{ __ib_adapter_plan.said.store }}"

    - name: Read the cards again
      ansible.builtin.import_tasks: look.yml

- name: Have the virtual functions made at boot
  ibstack.infiniband._ib_apply:
    role: ib_adapter

# A card that did not take a change is not rebooted for it.
- name: Load the changes
  ansible.builtin.include_tasks: activate.yml
  when: __ib_adapter_plan.activation is not none and (ansible_check_mode or __ib_adapter_plan.said.store | length == 0)

- name: Make the virtual functions
  ibstack.infiniband._ib_adapter:
    step: functions
    orders: "{{ __ib_adapter_plan.orders }}"
    said: "{{ __ib_adapter_plan.said.functions }}"
  when: __ib_adapter_plan.said.functions | length > 0

- name: Verify
  ibstack.infiniband._ib_plan:
    roles: [ib_adapter]
    stage: verify
    observe: true
