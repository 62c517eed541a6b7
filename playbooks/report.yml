---
# The report and Slurm's files from saved ibnetdiscover output. No host is contacted.
#   ansible-playbook ibstack.infiniband.report -e ib_fabric_file=fabric.txt
- name: Report on a saved fabric
  hosts: localhost
  connection: local
  gather_facts: false
  become: false
  tasks:
    - name: Judge the fabric and write the reports
      ibstack.infiniband._ib_summary:
        saved: true
