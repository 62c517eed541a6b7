---
- name: Read the settings  # noqa: run-once[task]
  ibstack.infiniband._ib_accept:
    step: begin
  run_once: true

- name: Examine the hosts and the cabling
  block:
    - name: Run the doctor
      ansible.builtin.import_role:
        name: ibstack.infiniband.ib_fabric
        rolespec_validate: false
  rescue:
    # The doctor's findings fail these hosts at the end. Until then their good ports are measured too.
    - name: Go on with the hosts that have errors
      ansible.builtin.meta: noop

- name: Choose the ports  # noqa: run-once[task]
  ibstack.infiniband._ib_accept:
    step: choose
  run_once: true

- name: Look for jobs, and read the error counters
  ibstack.infiniband._ib_accept:
    step: prepare

- name: Run the rounds
  ansible.builtin.import_tasks: rounds.yml

- name: Read the switches' error counters again  # noqa: run-once[task]
  ibstack.infiniband._ib_accept:
    step: survey
    host: "{{ __ib_accept_host }}"
  delegate_to: "{{ __ib_accept_host }}"
  run_once: true
  loop: "{{ __ib_accept_next.surveyors }}"
  loop_control:
    loop_var: __ib_accept_host

- name: Judge each host, and write the page  # noqa: run-once[task]
  ibstack.infiniband._ib_accept:
    step: conclude
  run_once: true
  register: __ib_accept_result

- name: Give the verdict
  block:
    - name: Fail the hosts that did not pass
      ansible.builtin.fail:
        msg: "Not accepted: {{ __ib_accept_result.failing[inventory_hostname] | join(', ') }}"
      when: inventory_hostname in __ib_accept_result.failing

    - name: Fail on a fault of the fabric  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: "{{ __ib_accept_result.headline }}"
      run_once: true
      when: __ib_accept_result.verdict != 'pass' and __ib_accept_result.failing | length == 0
  always:
    - name: Print the summary  # noqa: run-once[task]
      ibstack.infiniband._ib_accept:
        step: print
      run_once: true
