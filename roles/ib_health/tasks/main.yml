---
- name: Check the host's InfiniBand
  tags: [ib_health]
  block:
    - name: Find what is wrong
      ansible.builtin.import_tasks: settle.yml

    - name: Show the warnings
      ansible.builtin.debug:
        msg: "{{ __ib_health_plan.remarks }}"
      when: __ib_health_plan.remarks | length > 0

    - name: Fail on an error
      ansible.builtin.fail:
        msg: "{{ __ib_health_plan.errors | join('\n') }}"
      when: __ib_health_plan.errors | length > 0
