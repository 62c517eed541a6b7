---
- name: Check the images, flash them, and set the parameters
  ibstack.infiniband._ib_adapter:
    step: store
    orders: "{{ __ib_adapter_plan.orders }}"
    said: "{{ __ib_adapter_plan.said.store }}"

- name: Read the cards again
  ansible.builtin.import_tasks: look.yml
