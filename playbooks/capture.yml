---
# Saves what ib_facts reads of each host, as one archive for a bug report. It changes nothing on any host.
#   ansible-playbook -i hosts.yml --become ibstack.infiniband.capture --limit HOST
- name: Check that the run has something to do
  ansible.builtin.import_playbook: _members.yml

- name: Capture the hosts
  hosts: ~^ib_(nodes|subnet_managers|ufm|xeon_phi|gpu)$
  gather_facts: false
  tags: [always]
  tasks:
    - name: Read each host, and write its archive
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_capture
        rolespec_validate: false
