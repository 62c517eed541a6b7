---
- name: Install or remove ibstack-check
  tags: [ib_check]
  block:
    - name: Observe and plan
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_common
        rolespec_validate: false
      vars:
        ib_common_roles: [ib_check]

    - name: Apply the plan
      ansible.builtin.include_tasks: apply.yml
      when: __ib_check_plan.steps | length > 0
