---
ib_capture_dir: ib-capture
ib_capture_anonymize: true
