---
argument_specs:
  main:
    short_description: The InfiniBand driver stack
    description:
      - Installs the inbox stack, MLNX_OFED, DOCA-OFED or OpenFabrics OFED, and loads its modules now and at boot.
      - Moves a host from one to another, and restores the old one if that fails.
    options:
      ofed_stack:
        description: >-
          C(auto), C(inbox), C(mlnx_ofed), C(doca) or C(ofed). C(auto) keeps what is installed, else installs the
          inbox stack.
        type: raw
        default: auto
      ofed_allow_switch:
        description: Whether an installed vendor stack may be replaced, upgraded or rebuilt.
        type: raw
        default: false
      ofed_source:
        description: The vendor's ISO, tarball or offline package, as a URL or a path on the controller.
        type: raw
      ofed_checksum:
        description: The checksum of C(ofed_source), as C(sha256:...).
        type: raw
      ofed_remote_src:
        description: Whether the paths in C(ofed_source) and C(ofed_gpg_keys) are on the host.
        type: raw
        default: false
      ofed_repository:
        description: >-
          The URL, or the directory on the host, that holds a vendor repository's C(Packages) or C(repodata/).
        type: raw
      ofed_version:
        description: >-
          The version to install from C(ofed_repository), in quotes. With C(ofed_source), the version that it must
          hold.
        type: raw
      ofed_profile:
        description: >-
          The set of packages. C(basic) (the default), C(hpc) or C(all); for DOCA C(ofed) (the default), C(roce),
          C(networking), C(all), C(host-basic) or C(ufm).
        type: raw
      ofed_storage:
        description: The storage protocols to install and load, of C(nfs), C(srp), C(iser) and C(nvme).
        type: raw
        default: []
      ofed_gpg_keys:
        description: >-
          Public keys that may sign the packages, as URLs or paths. If empty, the key on the media. A repository
          needs one.
        type: raw
        default: []
      ofed_verify_signatures:
        description: Whether to check the packages' signatures. Media that a site has rebuilt have none.
        type: raw
        default: true
      ofed_check_distribution:
        description: Whether to refuse media that are made for another distribution or release.
        type: raw
        default: true
      ofed_update_firmware:
        description: Whether an install may flash the adapters. Firmware cannot be rolled back.
        type: raw
        default: false
      ofed_kernel_modules:
        description: >-
          How MLNX_OFED media get modules for a kernel that they lack. C(dkms), C(rebuild), or C(auto), which is
          DKMS where the media have it.
        type: raw
        default: auto
      ofed_installer_arguments:
        description: More arguments for C(mlnxofedinstall) or C(install.pl).
        type: raw
        default: []
      ofed_signing_key:
        description: >-
          The path on the host of the private key that signs rebuilt modules for Secure Boot. DKMS uses its own.
          Only the host that builds needs it.
        type: raw
      ofed_signing_certificate:
        description: The path of that key's certificate, on every host.
        type: raw
      ofed_build_cache:
        description: The directory on the controller for modules that one host has built for the others.
        type: raw
        default: ~/.cache/ibstack/ofed
      ofed_remove_bystanders:
        description: >-
          Other packages that may be removed with the old stack. Names, which may hold C(*), or C(true) for any.
        type: raw
        default: []
      ofed_keep_packages:
        description: Packages that need the old stack's libraries and are to stay, using the new stack's.
        type: raw
        default: []
      ofed_free_space:
        description: Megabytes that a vendor stack needs, half in C(/var/lib/ibstack) and half in C(/usr).
        type: raw
        default: 4096
      ofed_timeout:
        description: Seconds that an installer or a build may take.
        type: raw
        default: 7200
      ofed_guard_timeout:
        description: Seconds without its management network after which a host restores the old stack.
        type: raw
        default: 300
      ofed_reboot_timeout:
        description: Seconds to wait for a host after a reboot, which must leave it time to restore the old stack.
        type: raw
        default: 1800
      ofed_retry:
        description: Whether to install again a stack that the host has rolled back by itself.
        type: raw
        default: false
