---
# One play of site.yml, which __ib_site names. It runs the apply.yml of each role that this host needs there.
- name: Look at the host as it is now
  ibstack.infiniband._ib_plan:
    roles: "{{ query('ibstack.infiniband._ib_schedule', 'work', __ib_site) }}"
    observe: "{{ __ib_site != 'managers' }}"
  when: not ansible_check_mode

- name: Apply the plans
  ansible.builtin.include_role:
    name: ibstack.infiniband.{{ __ib_common_turn | last }}
    tasks_from: apply
    rolespec_validate: false
  loop: "{{ query('ibstack.infiniband._ib_schedule', 'turns', __ib_site) }}"
  loop_control:
    loop_var: __ib_common_turn
    label: "{{ __ib_common_turn | last }}"
