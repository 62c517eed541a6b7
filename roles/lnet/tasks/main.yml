---
- name: Configure LNet and what waits for the fabric
  tags: [lnet]
  block:
    - name: Observe and plan
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_common
        rolespec_validate: false
      vars:
        ib_common_roles: [lnet]

    - name: Apply the plan
      ansible.builtin.include_tasks: apply.yml
      when: __lnet_plan.steps | length > 0
