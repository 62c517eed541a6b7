---
- name: Install Lustre, write the module options and units, and start LNet
  ibstack.infiniband._ib_apply:
    role: lnet

- name: Verify
  ibstack.infiniband._ib_plan:
    roles: [lnet]
    stage: verify
    observe: true
