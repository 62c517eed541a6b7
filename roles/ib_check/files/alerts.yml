---
# Prometheus alerts for ibstack-check. Name a copy of this file under rule_files.
groups:
  - name: ibstack
    rules:
      - alert: InfiniBandError
        expr: ibstack_finding{severity="error", id!="link-errors-growing"} == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.id }} on {{ $labels.subject }}"
          description: Run ibstack-check on the host for the cause and the fix.

      - alert: InfiniBandWarning
        expr: ibstack_finding{severity="warning", id!="link-errors-growing"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.id }} on {{ $labels.subject }}"
          description: Run ibstack-check on the host for the cause and the fix.

      # Only one run sees a burst of errors, so the alert is held.
      - alert: InfiniBandLinkErrors
        expr: max without (severity) (max_over_time(ibstack_finding{id="link-errors-growing"}[30m])) == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: errors grew on {{ $labels.subject }}"
          description: Clean and reseat the cable at both ends. If the errors go on, replace it.

      - alert: InfiniBandNotChecked
        expr: ibstack_check_success == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }}: ibstack-check cannot check the host"
          description: Run ibstack-check on the host for the reason. An adapter may be dead.

      - alert: InfiniBandCheckStale
        expr: >-
          time() - ibstack_check_last_run_timestamp_seconds > 300
          unless time() - ibstack_check_last_run_timestamp_seconds < 3 * ibstack_check_interval_seconds
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: ibstack-check no longer runs"
          description: See `systemctl status ibstack-check.timer ibstack-check.service` on the host.
