---
# The node rules on an unpacked sosreport. It needs no inventory and contacts no host.
- name: Find what was wrong with a host
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run the node rules on the directory
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_health
        tasks_from: sosreport
        rolespec_validate: false
