---
# The node rules on an unpacked sosreport. It needs no inventory and contacts no host.
- name: Find what was wrong with a host  # noqa: run-once[play]
  # --limit and tags must not leave the check out.
  hosts: >-
    {{ ('all:localhost' if ansible_limit is defined else 'localhost')
       if ['always', 'tagged'] | intersect(ansible_skip_tags | list) | length == 0
       else undef(hint='--skip-tags always or tagged would skip every check.') }}
  tags: [always]
  run_once: true
  gather_facts: false
  tasks:
    - name: Run the node rules on the directory
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_health
        tasks_from: sosreport
        rolespec_validate: false
      delegate_to: localhost
