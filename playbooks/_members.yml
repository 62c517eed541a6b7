---
# Every playbook imports this first, with its tags as __ib_tags.
- name: Check that the run has something to do
  # No task could say this, since all would be skipped.
  hosts: >-
    {{ 'all:localhost' if ['always', 'tagged'] | intersect(ansible_skip_tags | list) | length == 0
       else undef(hint='--skip-tags always or tagged would skip every check. Skip roles by their names instead.') }}
  gather_facts: false
  tasks:
    - name: Refuse an inventory, a limit or tags that leave nothing to do  # noqa: run-once[task]
      ibstack.infiniband._ib_scope:
        tags: "{{ __ib_tags | default([]) }}"
        any_host: "{{ __ib_any_host | default(false) }}"
      run_once: true
      tags: [always]
