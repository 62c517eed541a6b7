---
# Writes an inventory that describes a running cluster. It changes nothing on any host.
#   ansible-playbook -i hosts.yml ibstack.infiniband.adopt -e ib_adopt_dir=DIRECTORY
- name: Check that the run has something to do
  ansible.builtin.import_playbook: _members.yml
  vars:
    __ib_any_host: true

- name: Describe the cluster as it is
  hosts: "{{ '~^ib_(nodes|subnet_managers|ufm|xeon_phi|gpu)$' if groups.ib_nodes | default([]) else 'all' }}"
  gather_facts: false
  tags: [always]
  tasks:
    - name: Read the hosts and the fabric, and write the inventory
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_adopt
        rolespec_validate: false
