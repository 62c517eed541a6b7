---
- name: Install opensm and run the subnet managers
  ansible.builtin.import_tasks: managers.yml

# One deadline for all hosts: with no manager, a thousand of them must not each wait their own time.
- name: Start the clock  # noqa: run-once[task]
  ansible.builtin.set_fact:
    __opensm_started: "{{ now().timestamp() | int }}"
  run_once: true
  when: not ansible_check_mode

- name: Wait for active ports and their partition keys
  ibstack.infiniband._ib_port_wait:
    partitions: "{{ __opensm_plan.wait.partitions }}"
    advice: "{{ __opensm_plan.wait.advice }}"
    timeout: "{{ [__opensm_started | default(now().timestamp()) | int + __opensm_plan.timeout - now().timestamp() | int, 0] | max }}"
  when: __opensm_plan.wait is not none and (not ansible_check_mode or __opensm_plan.hopeless)

# In two tasks: every host must have been seen before any is planned.
- name: Observe the host again
  ibstack.infiniband._ib_observe:
    roles: [opensm]
  when: __opensm_plan.steps | length > 0 and not ansible_check_mode

- name: Verify
  ibstack.infiniband._ib_plan:
    roles: [opensm]
    stage: verify
