---
namespace: ibstack
name: infiniband
version: 1.0.0
readme: README.md
authors:
  - The ibstack maintainers
description: From bare Linux to a proven InfiniBand fabric - driver stacks, IPoIB, opensm, UFM, facts and diagnosis.
license:
  - GPL-3.0-or-later
tags: [infiniband, rdma, hpc, networking, linux, infrastructure]
dependencies: {}
repository: https://github.com/ibstack/infiniband
build_ignore:
  - ".*"
  - "*.tar.gz"
  - "*/__pycache__"
  - Makefile
  - bench
  - build
  - collections
  - context
  - execution-environment.yml
  - ib-capture
  - ib-report
  - lab
  - molecule
  - pyproject.toml
  - site.yml
  - tests
  - tools
