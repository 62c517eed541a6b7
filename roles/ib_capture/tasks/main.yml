---
- name: Check the variables  # noqa: run-once[task]
  ibstack.infiniband._ib_capture:
    prepare: true
  run_once: true

- name: Read the host and write its archive
  ibstack.infiniband._ib_capture:
