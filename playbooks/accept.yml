---
# Signs off a new or repaired cluster: the doctor, then every rail under load at once. Hosts with jobs are refused.
- name: Check that the run has something to do
  ansible.builtin.import_playbook: _members.yml

- name: Accept the fabric
  hosts: ~^ib_(nodes|subnet_managers|ufm|xeon_phi|gpu)$
  gather_facts: false
  tags: [always]
  tasks:
    - name: Run the doctor, load every rail and judge each host
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_accept
        rolespec_validate: false
      vars:
        ib_health_wait: 0
