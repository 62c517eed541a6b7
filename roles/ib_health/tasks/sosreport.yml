---
- name: Refuse to run with no directory
  ansible.builtin.fail:
    msg: ib_health_sosreport is not set. Name the unpacked report with -e ib_health_sosreport=DIRECTORY.
  when: ib_health_sosreport | default('', true) | string | trim | length == 0

- name: Read the report
  ibstack.infiniband.ib_facts:
    # A module runs in the playbook's directory, and the user means the directory of their shell.
    root: "{{ [lookup('ansible.builtin.env', 'PWD'), ib_health_sosreport | string | trim | expanduser] | path_join }}"
  register: __ib_health_report

- name: Judge it
  vars:
    __ib_health_findings: "{{ __ib_health_report | ibstack.infiniband.ib_diagnose(ib_health_expect) }}"
  block:
    - name: Show the findings
      ansible.builtin.debug:
        msg:
          findings: "{{ __ib_health_findings }}"
          note: >-
            A report is one moment and a part of the host. What it leaves out was not checked, such as growing
            errors, and in a sosreport PCIe links and key tables.

    - name: Fail on an error
      ansible.builtin.fail:
        msg: "The report shows {{ __ib_health_errors | join(', ') }}."
      vars:
        __ib_health_errors: "{{ __ib_health_findings | selectattr('severity', 'eq', 'error') | map(attribute='id') | unique }}"
      when: __ib_health_errors | length > 0
