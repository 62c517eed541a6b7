---
- name: Confirm that the host can still be reached
  ibstack.infiniband._ib_mpss_cards:
    step: confirm

- name: See what is left to do
  ibstack.infiniband._ib_plan:
    roles: [mpss]
    stage: refresh
    observe: true
