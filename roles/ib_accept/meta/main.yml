---
galaxy_info:
  author: The ibstack maintainers
  description: Loads every rail at once, and passes or fails each host.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  platforms:
    - name: Debian
    - name: Ubuntu
    - name: EL
    - name: SLES
dependencies: []
