---
- name: Write the settings, set the bridges, and build and load the peer-memory module
  ibstack.infiniband._ib_apply:
    role: gpudirect

- name: Verify
  ibstack.infiniband._ib_plan:
    roles: [gpudirect]
    stage: verify
    observe: true
