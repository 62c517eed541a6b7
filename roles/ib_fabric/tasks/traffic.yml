---
- name: Pair the ports  # noqa: run-once[task]
  ibstack.infiniband._ib_fabric_step:
    step: "{{ __ib_fabric_pass }}"
  run_once: true
  register: __ib_fabric_pairs

- name: Run the tests
  when: __ib_fabric_pairs.rounds | length > 0
  block:
    - name: Start the servers
      ibstack.infiniband._ib_fabric_step:
        step: serve

    - name: Run the rounds
      ansible.builtin.include_tasks: round.yml
      loop: "{{ __ib_fabric_pairs.rounds }}"
      loop_control:
        loop_var: __ib_fabric_round
  always:
    - name: Stop the servers
      ibstack.infiniband._ib_fabric_step:
        step: stop

- name: Gather the results  # noqa: run-once[task]
  ibstack.infiniband._ib_fabric_step:
    step: collect
  run_once: true
