---
ib_adopt_dir:
