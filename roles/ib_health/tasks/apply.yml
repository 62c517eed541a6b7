---
- name: Wait for the ports and interfaces that are not up yet
  ibstack.infiniband._ib_wait:
    devices: "{{ __ib_health_plan.wait.devices }}"
    count: "{{ __ib_health_plan.wait.count }}"
    ports: "{{ __ib_health_plan.wait.ports }}"
    interfaces: "{{ __ib_health_plan.wait.interfaces }}"
    timeout: "{{ __ib_health_plan.wait.timeout }}"

- name: Judge again
  ibstack.infiniband._ib_plan:
    roles: [ib_health]
    stage: refresh
    observe: true
