---
# Names the first broken layer on each host and across the fabric. It changes nothing and clears no counter.
- name: Check that the run has something to do
  ansible.builtin.import_playbook: _members.yml
  vars:
    __ib_tags: [ib_fabric]

- name: Find what is wrong
  hosts: ~^ib_(nodes|subnet_managers|ufm|xeon_phi|gpu)$
  gather_facts: false
  tasks:
    - name: Run the node rules, survey the fabric and report
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_fabric
        rolespec_validate: false
      vars:
        ib_health_wait: 0
