---
# The report and Slurm's files from saved ibnetdiscover output. No host is contacted.
#   ansible-playbook ibstack.infiniband.report -e ib_fabric_file=fabric.txt
- name: Report on a saved fabric  # noqa: run-once[play]
  # --limit and tags must not leave the check out.
  hosts: >-
    {{ ('all:localhost' if ansible_limit is defined else 'localhost')
       if ['always', 'tagged'] | intersect(ansible_skip_tags | list) | length == 0
       else undef(hint='--skip-tags always or tagged would skip every check.') }}
  tags: [always]
  run_once: true
  connection: local
  gather_facts: false
  become: false
  tasks:
    - name: Judge the fabric and write the reports
      ibstack.infiniband._ib_summary:
        saved: true
