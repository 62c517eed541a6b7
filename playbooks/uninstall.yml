---
# Runs the vendor's uninstaller and returns each host to a working inbox stack.
# Set ofed_stack: inbox in the inventory too, or the next run of site.yml installs the vendor's stack again.
- name: Check that the run has something to do
  ansible.builtin.import_playbook: _members.yml
  vars:
    __ib_tags: [ofed]

- name: Return to the inbox stack
  hosts: ~^ib_(nodes|subnet_managers|ufm|xeon_phi|gpu)$
  gather_facts: false
  # A play sees no inventory variable, so ib_serial is also looked for on the first host.
  serial: >-
    {{ ib_serial | default(hostvars[groups.ib_nodes | default([]) | first | default('')].ib_serial | default(0))
       | default(0, true) }}
  vars:
    ofed_stack: inbox
    ofed_allow_switch: true
    ib_adapter_firmware: []
    ib_adapter_port_type: {}
    ib_adapter_settings: {}
  tasks:
    - name: Refuse another stack from the command line
      ansible.builtin.fail:
        msg: "ofed_stack is {{ ofed_stack }}: uninstall.yml returns to the inbox stack. Leave it out of --extra-vars."
      when: ofed_stack | string | trim | lower != 'inbox'

    - name: Run ofed
      ansible.builtin.import_role:
        name: ibstack.infiniband.ofed
        rolespec_validate: false

    # The virtual functions went with the driver.
    - name: Run ib_adapter
      ansible.builtin.include_role:
        name: ibstack.infiniband.ib_adapter
        rolespec_validate: false
      when: ib_adapter_vfs | default(none) is not none

# The vendor's subnet manager went with its stack.
- name: Bring the fabric back
  hosts: ~^ib_(nodes|subnet_managers|ufm|xeon_phi|gpu)$
  gather_facts: false
  vars:
    ofed_stack: inbox
  tasks:
    - name: Run opensm
      ansible.builtin.include_role:
        name: ibstack.infiniband.opensm
        rolespec_validate: false
      when: groups.ib_subnet_managers | default([]) | length > 0

    - name: Run ipoib
      ansible.builtin.import_role:
        name: ibstack.infiniband.ipoib
        rolespec_validate: false

    # The devices may have other names now, and nvidia-peermem has lost the core that it was built for.
    - name: Run gpudirect
      ansible.builtin.include_role:
        name: ibstack.infiniband.gpudirect
        rolespec_validate: false
      vars:
        __gpudirect_before_health: true
      when: "'ib_gpu' in group_names"

    - name: Run ib_health
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_health
        rolespec_validate: false
