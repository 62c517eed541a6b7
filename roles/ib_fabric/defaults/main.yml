---
ib_fabric_report_dir: ib-report
ib_fabric_file: []
ib_fabric_plan: []
ib_fabric_pattern: true
ib_fabric_snapshot: ""
ib_fabric_save_snapshot: false
ib_fabric_survey: true
ib_fabric_source: auto
ib_fabric_surveyors: []
ib_fabric_interval: 5
ib_fabric_timeout: 300
ib_fabric_traffic: false
ib_fabric_traffic_tests: [ping, pingpong, bandwidth]
ib_fabric_traffic_devices: []
ib_fabric_traffic_user: nobody
ib_fabric_traffic_timeout: 20
ib_fabric_traffic_port: 18515
