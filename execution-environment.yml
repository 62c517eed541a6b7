---
# make build && ansible-builder build --tag ibstack-ee
# It holds ansible-core 2.16, the last one that runs modules on RHEL 7 and 8.
version: 3
images:
  base_image:
    name: python:3.12-slim
dependencies:
  python_interpreter:
    python_path: /usr/local/bin/python3
  ansible_core:
    package_pip: ansible-core==2.16.*
  ansible_runner:
    package_pip: ansible-runner
  python: requirements.txt
  galaxy:
    collections:
      - name: collection/ibstack-infiniband-1.0.0.tar.gz
        type: file
additional_build_files:
  - src: build/ibstack-infiniband-1.0.0.tar.gz
    dest: collection
additional_build_steps:
  prepend_base:
    - RUN apt-get update && apt-get install --yes --no-install-recommends openssh-client && apt-get clean
  prepend_galaxy:
    - COPY _build/collection /build/collection
options:
  package_manager_path: /usr/bin/apt-get
  # With podman, ansible-runner's directories and the ssh key belong to root in the container.
  user: root
