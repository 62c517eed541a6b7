---
- name: Install or remove the rules
  ibstack.infiniband._ib_check_library:

- name: Write the command and its timer
  ibstack.infiniband._ib_apply:
    role: ib_check

- name: Verify
  ibstack.infiniband._ib_plan:
    roles: [ib_check]
    stage: verify
    observe: true
