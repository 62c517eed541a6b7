---
- name: Install the kernel
  ibstack.infiniband._ib_packages:
    name: "{{ __ib_rollout_plan.packages }}"
  when: __ib_rollout_plan.packages | length > 0

- name: Run the hook that changes
  ansible.builtin.include_tasks: "{{ __ib_rollout_host.hooks.change }}"
  when: "'change' in __ib_rollout_host.hooks"

# Every other role is planned again after the reboot, against the stack that then runs.
- name: Change the drivers, then everything else
  ansible.builtin.include_tasks: roles.yml
  loop: "{{ __ib_rollout_run.passes }}"
  loop_control:
    loop_var: __ib_rollout_pass
