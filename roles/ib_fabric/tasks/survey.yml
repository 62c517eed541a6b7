---
- name: Choose the hosts that survey the fabric  # noqa: run-once[task]
  ibstack.infiniband._ib_fabric_step:
    step: choose
  run_once: true
  register: __ib_fabric_choice

- name: Read cables, subnet managers and error counters  # noqa: run-once[task]
  ibstack.infiniband._ib_fabric_step:
    step: survey
    host: "{{ __ib_fabric_host }}"
  delegate_to: "{{ __ib_fabric_host }}"
  run_once: true
  loop: "{{ __ib_fabric_choice.surveyors }}"
  loop_control:
    loop_var: __ib_fabric_host
