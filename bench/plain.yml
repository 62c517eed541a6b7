---
# The second baseline: the end state of site.yml on Debian, one task for each step, as people write it.
- name: InfiniBand, plainly
  hosts: ib_nodes
  gather_facts: true
  gather_subset: [min]
  vars:
    live: "{{ ib_activate | default(true) | bool }}"
    modules: [ib_umad, ib_uverbs, rdma_ucm, ib_ipoib]
  tasks:
    - name: Install the packages
      ansible.builtin.apt:
        name: [rdma-core, ibverbs-providers, ibverbs-utils, rdmacm-utils, infiniband-diags, perftest]
      when: ansible_facts.os_family == "Debian"

    - name: Load the modules at boot
      ansible.builtin.copy:
        dest: /etc/modules-load.d/infiniband.conf
        content: "{{ modules | join('\n') }}\n"
        mode: "0644"

    - name: Load the modules now
      ansible.builtin.command: modprobe --all --verbose {{ modules | join(' ') }}
      register: loaded
      changed_when: loaded.stdout != ""
      when: live

    - name: Let logins lock memory
      ansible.builtin.copy:
        dest: /etc/security/limits.d/rdma.conf
        content: "* - memlock unlimited\nroot - memlock unlimited\n"
        mode: "0644"

    - name: Make the directory for slurmd's settings
      ansible.builtin.file:
        path: /etc/systemd/system/slurmd.service.d
        state: directory
        mode: "0755"

    - name: Let slurmd lock memory
      ansible.builtin.copy:
        dest: /etc/systemd/system/slurmd.service.d/rdma.conf
        content: "[Service]\nLimitMEMLOCK=infinity\n"
        mode: "0644"

    - name: Keep the node descriptions current
      ansible.builtin.systemd_service:
        name: rdma-ndd
        state: started
      when: live

    - name: Configure each interface
      ansible.builtin.copy:
        dest: /etc/systemd/network/70-{{ item.name }}.network
        content: |
          [Match]
          Name={{ item.name }}
          [Network]
          {% if item.network is defined %}
          Address={{ item.network | replace('.0/', '.' ~ ib_management_address.split('.')[-1] ~ '/') }}
          {% endif %}
        mode: "0644"
      loop: "{{ ipoib_interfaces }}"

    - name: Check that each interface has a carrier
      ansible.builtin.command: grep -x 1 /sys/class/net/{{ item.name }}/carrier
      loop: "{{ ipoib_interfaces }}"
      changed_when: false
      when: live

    - name: Check that the ports are active
      ansible.builtin.command: ibstat
      register: ports
      changed_when: false
      failed_when: "ports.stdout.count('State: Active') < ipoib_interfaces | length"
      when: live
