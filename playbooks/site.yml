---
# From bare Linux to a proven InfiniBand fabric. After the first play, a play holds only the hosts that have work there.
# A role's planner names its play, and --tags chooses roles by their names.
- name: Check that the run has something to do
  ansible.builtin.import_playbook: _members.yml
  vars:
    __ib_tags: [site]

- name: Check and plan everything before the first change
  hosts: ~^ib_(nodes|subnet_managers|ufm|xeon_phi|gpu)$
  gather_facts: false
  tags: [always]
  vars:
    __ib_site: preflight
  tasks:
    - name: Preflight
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_common
        tasks_from: preflight
        rolespec_validate: false

    - name: Go on if no host was refused
      ansible.builtin.meta: end_play
      when: __ib_common_preflight.refused == 0

    - name: Admit the others
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_common
        tasks_from: admit
        rolespec_validate: false

- name: Install the drivers
  hosts: "{{ query('ibstack.infiniband._ib_schedule', 'hosts', 'drivers') }}"
  gather_facts: false
  # A play sees no inventory variable, so ib_serial is also looked for on the first host.
  serial: &serial >-
    {{ ib_serial | default(hostvars[groups.ib_nodes | default([]) | first | default('')].ib_serial | default(0))
       | default(0, true) }}
  tags: [always]
  vars:
    __ib_site: drivers
  tasks:
    - name: Run the roles
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_common
        tasks_from: play
        rolespec_validate: false

# Never in batches: the managers need every host's ports, and the role orders their restarts itself.
- name: Run the subnet managers
  hosts: "{{ query('ibstack.infiniband._ib_schedule', 'hosts', 'managers') }}"
  gather_facts: false
  tags: [always]
  vars:
    __ib_site: managers
  tasks:
    - name: See every host before any is planned
      ibstack.infiniband._ib_observe:
        roles: "{{ query('ibstack.infiniband._ib_schedule', 'work', 'managers') }}"
        reuse: true
      when: not ansible_check_mode

    - name: Run the roles
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_common
        tasks_from: play
        rolespec_validate: false

- name: Configure the network and what runs on it
  hosts: "{{ query('ibstack.infiniband._ib_schedule', 'hosts', 'network') }}"
  gather_facts: false
  serial: *serial
  tags: [always]
  vars:
    __ib_site: network
  tasks:
    - name: Run the roles
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_common
        tasks_from: play
        rolespec_validate: false

- name: Prove that the fabric works
  hosts: "{{ query('ibstack.infiniband._ib_schedule', 'hosts', 'health') }}"
  gather_facts: false
  tags: [always]
  vars:
    __ib_site: health
  tasks:
    - name: Run the roles
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_common
        tasks_from: play
        rolespec_validate: false

- name: Say what changed, and how the cluster is
  hosts: ~^ib_(nodes|subnet_managers|ufm|xeon_phi|gpu)$
  gather_facts: false
  tags: [always]
  vars:
    __ib_site: summary
  tasks:
    - name: Summarize
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_fabric
        tasks_from: summary
        rolespec_validate: false
