# SPDX-License-Identifier: GPL-3.0-or-later
"""How the modules reach UFM."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  url:
    description: UFM's address, such as C(https://ufm.example.org). For an HA pair, its virtual address.
    type: str
    required: true
  username:
    description: With O(password).
    type: str
  password:
    description: The user's password.
    type: str
  token:
    description: An access token, in place of a password.
    type: str
  validate_certs:
    description: Whether UFM's certificate must be trusted.
    type: bool
    default: true
  ca_path:
    description: A PEM file with the certificate of the authority to trust, or with UFM's own.
    type: path
  timeout:
    description: Seconds that a request may stay silent, and that UFM may take to show a change.
    type: float
    default: 120
notes:
  - No redirect is followed. Reads are tried three times while UFM is unavailable, and a change is sent once.
  - It runs where the task runs, so delegate it to a host that can reach UFM.
"""
