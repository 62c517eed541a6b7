---
- name: Forget what was observed before
  ibstack.infiniband._ib_rollout:
    step: forget

- name: Run the roles
  ansible.builtin.include_role:
    name: ibstack.infiniband.{{ __ib_rollout_role }}
    rolespec_validate: false
  loop: "{{ __ib_rollout_pass | reject('in', __ib_rollout_host.unused) | list }}"
  loop_control:
    loop_var: __ib_rollout_role

- name: See whether a reboot is due
  ansible.builtin.import_tasks: look.yml

- name: Reboot
  ansible.builtin.include_tasks: reboot.yml
  when: __ib_rollout_plan.due | length > 0
