---
- name: Install opensm and run the subnet managers
  ansible.builtin.include_tasks: managers.yml
  when: __ib_plan.opensm.configure or __ib_plan.opensm.instances | length > 0 or __ib_plan.opensm.stop | length > 0

# One deadline for all hosts: with no manager, a thousand of them must not each wait their own time.
- name: Start the clock  # noqa: run-once[task]
  ansible.builtin.set_fact:
    __opensm_started: "{{ now().timestamp() | int }}"
  run_once: true

- name: Wait for active ports and their partition keys
  ibstack.infiniband._ib_port_wait:
    partitions: "{{ __ib_plan.opensm.wait.partitions }}"
    advice: "{{ __ib_plan.opensm.wait.advice }}"
    timeout: "{{ [__opensm_started | int + __ib_plan.opensm.settle - now().timestamp() | int, 0] | max }}"
  when: __ib_plan.opensm.wait is not none and (not ansible_check_mode or __ib_plan.opensm.hopeless)

- name: Verify
  ansible.builtin.import_role:
    name: ibstack.infiniband.ib_common
    tasks_from: verify
    rolespec_validate: false
  vars:
    ib_common_roles: [opensm]
