---
argument_specs:
  main:
    short_description: NVIDIA UFM Enterprise
    description:
      - Meets or reports what UFM's installer and C(ufmd) check, on the hosts of C(ib_ufm).
      - With your media and licence, installs UFM, edits C(gv.cfg), starts it and waits for its web interface.
    options:
      ufm_source:
        description:
          - UFM's tarball, as a URL or a path on the controller. Unset, the host is prepared and nothing is installed.
        type: raw
      ufm_checksum:
        description: The tarball's C(sha256:...).
        type: raw
      ufm_remote_src:
        description: Whether C(ufm_source) is a path on the host.
        type: raw
        default: false
      ufm_license:
        description: Licence files on the controller, as absolute paths or relative to the inventory.
        type: raw
        default: []
      ufm_fabric_interface:
        description: The IPoIB interface that UFM manages the fabric through. Unset, that of C(gv.cfg), else C(ib0).
        type: raw
      ufm_management_interface:
        description: The Ethernet interface for C(mgmt_interface) and C(ufma_interfaces) in C(gv.cfg).
        type: raw
      ufm_config:
        description: Further keys of C(gv.cfg), by section.
        type: raw
        default: {}
      ufm_packages:
        description: The packages that UFM needs. Unset, the role's list for the system, installed before UFM is.
        type: raw
      ufm_disk_gb:
        description: The free space, in GB, that C(/opt/ufm) must have before the installation.
        type: raw
        default: 20
      ufm_disable_selinux:
        description: Consent to disable SELinux, as UFM requires. It takes a reboot.
        type: raw
        default: false
      ufm_open_firewall:
        description: Consent to open http and https in firewalld or ufw.
        type: raw
        default: false
      ufm_start:
        description: Whether to start an installed UFM, now and at boot. The UFM of an HA pair is never started.
        type: raw
        default: true
      ufm_allow_restart:
        description: Consent to restart a running UFM, and with it the subnet manager, when C(gv.cfg) changes.
        type: raw
        default: false
      ufm_ha_device:
        description: The spare block device for DRBD. Set on both hosts, it makes the role check them as an HA pair.
        type: raw
      ufm_ignore_checks:
        description: Checks to leave out, by the name that their message gives.
        type: raw
        default: []
      ufm_timeout:
        description: Seconds to wait for the web interface and an ACTIVE port.
        type: raw
        default: 600
      ufm_url:
        description: The address of UFM's REST API. Set it for all hosts, which need not be in C(ib_ufm).
        type: raw
      ufm_username:
        description: With C(ufm_password).
        type: raw
      ufm_password:
        description: That user's password.
        type: raw
        no_log: true
      ufm_token:
        description: An access token, in place of a password.
        type: raw
        no_log: true
      ufm_validate_certs:
        description: Whether UFM's certificate must be trusted.
        type: raw
        default: true
      ufm_ca_path:
        description: A PEM file on the controller, with the certificate of the authority to trust.
        type: raw
      ufm_api_timeout:
        description: Seconds that a request may stay silent, and that UFM may take to show a change.
        type: raw
        default: 120
