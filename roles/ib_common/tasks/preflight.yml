---
# Plans all of site.yml before the first change. admit.yml then fails the hosts that were refused.
- name: Observe the host
  ibstack.infiniband._ib_observe:
    roles: [site]

- name: Check the inventory as a whole, and plan every host  # noqa: run-once[task]
  ibstack.infiniband._ib_fleet:
    roles: [site]
    preflight: true
  run_once: true
  register: __ib_common_preflight
