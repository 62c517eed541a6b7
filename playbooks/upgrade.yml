---
# Changes the stack or the kernel of a live cluster: a canary, then growing batches. docs/upgrade.md is the guide.
- name: Check that the run has something to do
  ansible.builtin.import_playbook: _members.yml

- name: Plan the rollout
  hosts: ~^ib_(nodes|subnet_managers|ufm|xeon_phi|gpu)$
  gather_facts: false
  tags: [always]
  vars:
    ofed_allow_switch: true
  tasks:
    - name: Find the hosts that must change, and put them in batches
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_rollout
        tasks_from: schedule
        rolespec_validate: false

- name: Change a batch
  hosts: "{{ query('ibstack.infiniband._ib_schedule', 'hosts') }}"
  serial: "{{ query('ibstack.infiniband._ib_schedule', 'sizes') }}"
  gather_facts: false
  tags: [always]
  vars:
    ofed_allow_switch: true
    __ib_reuse: true
    __ib_in_rollout: true
  tasks:
    - name: Drain, change, check and resume
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_rollout
        tasks_from: batch
        rolespec_validate: false

- name: Report
  hosts: ~^ib_(nodes|subnet_managers|ufm|xeon_phi|gpu)$
  gather_facts: false
  tags: [always]
  tasks:
    - name: Say where the rollout stands
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_rollout
        tasks_from: report
        rolespec_validate: false
