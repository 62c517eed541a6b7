---
- name: Send traffic to the partner of this round
  ibstack.infiniband._ib_fabric_step:
    step: send
    round: "{{ __ib_fabric_round }}"
