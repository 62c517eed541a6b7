---
# Plans all of site.yml before the first change. Out: __ib_site.work, the roles that this host must run.
- name: Observe the host
  ibstack.infiniband._ib_observe:
    roles: [site]

- name: Check the inventory as a whole  # noqa: run-once[task]
  ibstack.infiniband._ib_fleet:
    roles: [site]
  run_once: true

- name: Plan every role  # noqa: var-naming[no-role-prefix]
  ibstack.infiniband._ib_plan:
    roles: [site]
    stage: preflight
  register: __ib_site
