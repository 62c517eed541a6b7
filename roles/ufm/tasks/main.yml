---
- name: Set up UFM
  tags: [ufm]
  block:
    - name: Observe and plan
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_common
        rolespec_validate: false
      vars:
        ib_common_roles: [ufm]

    - name: Apply the plan
      ansible.builtin.include_tasks: apply.yml
      when: __ufm_plan.steps | length > 0

    - name: Show the notices, which site.yml leaves for its summary
      ansible.builtin.debug:
        msg: "{{ __ufm_plan.notices }}"
      when: __ib_reuse is not defined and __ufm_plan.notices | length > 0
