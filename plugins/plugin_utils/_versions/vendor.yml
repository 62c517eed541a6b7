---
# What NVIDIA's documentation says goes together, and what it says does not. docs/versions.md has the keys.
# Every row is read from its source. Firmware of Ethernet-only cards is left out.
format: 1
rows:
  # Cards that a release does not support. ConnectX-3 includes the Pro.
  - status: broken
    stack: mlnx_ofed
    driver: ">=5.1"
    adapter: [ConnectX-3, Connect-IB]
    source: https://docs.nvidia.com/networking/display/mlnxofedv24070610/release+notes
  - status: broken
    stack: doca
    driver: ">=2.10"
    adapter: ConnectX-4
    source: https://docs.nvidia.com/doca/archive/2-9-2/Changes+and+New+Features
  # 2.9.0 is left out: it has a build for ConnectX-8, 2.9.0_CX8.
  - status: broken
    stack: doca
    driver: ["2.9.1", "2.9.2", "2.9.3", "2.9.4"]
    adapter: ConnectX-8
    source: https://docs.nvidia.com/doca/archive/2-9-4/Changes+and+New+Features

  # The firmware that a release of DOCA is bundled with.
  - status: tested
    stack: doca
    driver: "2.9.0"
    adapter_firmware: ["12.28.2302", "16.35.4030", "20.43.1014", "24.43.1014", "28.43.1014"]
    source: https://docs.nvidia.com/doca/archive/2-9-0/General+Support
  - status: tested
    stack: doca
    driver: "2.9.1"
    adapter_firmware: ["12.28.2302", "16.35.4030", "20.43.2026", "24.43.2402", "28.43.2026"]
    source: https://docs.nvidia.com/doca/archive/2-9-1/General+Support
  - status: tested
    stack: doca
    driver: "2.9.2"
    adapter_firmware: ["12.28.2302", "16.35.4030", "20.43.2566", "24.43.2566", "28.43.2566"]
    source: https://docs.nvidia.com/doca/archive/2-9-2/General+Support
  - status: tested
    stack: doca
    driver: "2.9.3"
    adapter_firmware: ["12.28.2302", "16.35.4506", "20.43.3608", "24.43.3608", "28.43.3608"]
    source: https://docs.nvidia.com/doca/archive/2-9-3/General+Support
  - status: tested
    stack: doca
    driver: "2.10.0"
    adapter_firmware: ["16.35.4030", "20.43.2026", "24.44.1036", "28.44.1036", "32.44.1036", "40.44.1036"]
    source: https://docs.nvidia.com/doca/archive/2-10-0/General+Support
  - status: tested
    stack: doca
    driver: "3.0.0"
    adapter_firmware: ["16.35.4506", "20.43.2566", "24.45.1020", "28.45.1020", "32.45.1020", "40.45.1020"]
    source: https://docs.nvidia.com/doca/archive/3-0-0/General+Support
  - status: tested
    stack: doca
    driver: "3.1.0"
    adapter_firmware: ["16.35.4554", "20.43.3608", "24.46.1006", "28.46.1006", "32.46.1006", "40.46.1006"]
    source: https://docs.nvidia.com/doca/archive/3-1-0/General+Support

  # The driver, adapter firmware and switch firmware that a release of SHARP is given for.
  - status: tested
    stack: mlnx_ofed
    driver: "5.8-1.1.2.1"
    adapter_firmware: ["20.35.2000", "22.35.2302", "28.35.2000"]
    switch_firmware: ["15.2008.2300", "27.2010.4102", "31.2010.4102"]
    source: https://docs.nvidia.com/networking/display/sharpv311lts/general+information
  - status: tested
    stack: mlnx_ofed
    driver: "23.07-0.5.0.0"
    adapter_firmware: ["20.37.1014", "22.37.1014", "28.37.1014"]
    switch_firmware: ["27.2012.1010", "31.2012.1024"]
    source: https://docs.nvidia.com/networking/display/sharpv340/general+information
  - status: tested
    stack: doca
    driver: "2.10.0"
    adapter_firmware: ["20.43.2026", "22.44.1036", "28.44.1036", "40.44.1036"]
    switch_firmware: ["27.2014.2084", "31.2014.3062"]
    source: https://docs.nvidia.com/networking/display/sharpv3103/general+information
  - status: tested
    stack: doca
    driver: "3.0.0"
    adapter_firmware: ["20.43.2026", "22.45.1020", "28.45.1020", "40.45.1020"]
    switch_firmware: ["27.2014.2170", "31.2014.4044", "35.2014.1000"]
    source: https://docs.nvidia.com/networking/display/sharpv3110/general+information
