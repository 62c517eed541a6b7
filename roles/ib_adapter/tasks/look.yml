---
- name: Plan from what the cards hold now
  ibstack.infiniband._ib_plan:
    roles: [ib_adapter]
    stage: refresh
    observe: true
  when: not ansible_check_mode
