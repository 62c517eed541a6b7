---
ipoib_interfaces: []
ipoib_backend: auto
ipoib_allow_restart: false
ipoib_exclusive: false
ipoib_timeout: 60
