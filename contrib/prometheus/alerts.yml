# SPDX-License-Identifier: GPL-2.0-or-later
# The daemon has already applied windows and hysteresis, so these rules hardly wait.
groups:
  - name: zeroflap
    rules:
      - alert: ZeroflapPortCritical
        expr: zeroflap_port_health{state="critical"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.port }} on {{ $labels.instance }} is not fit for work"
          description: 'Run "zfctl why {{ $labels.port }}" on the host.'

      - alert: ZeroflapPortsLacking
        expr: zeroflap_ports_lacking > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} lacks {{ $value }} of the ports that the site expects"
          description: 'Run "zfctl doctor" on the host.'

      - alert: ZeroflapPortWarning
        expr: |
          zeroflap_port_health{state="warning"} == 1
            unless ignoring (state) zeroflap_port_maintenance == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.port }} on {{ $labels.instance }} needs a look"
          description: 'Run "zfctl why {{ $labels.port }}" on the host.'

      # One for each verdict, to be routed by its side or candidates to whoever repairs that.
      - alert: ZeroflapRepairNeeded
        expr: zeroflap_verdict_info == 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.port }} on {{ $labels.instance }}: {{ $labels.verdict }}"
          description: >-
            Likeliest first: {{ $labels.candidates }}.
            "zfctl ticket {{ $labels.port }}" on the host writes a ticket.

      - alert: ZeroflapPortFlapping
        expr: increase(zeroflap_flaps_total[10m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.port }} on {{ $labels.instance }} is flapping"

      - alert: ZeroflapCapacityReduced
        expr: |
          0 < zeroflap_capacity_bytes_per_second / zeroflap_full_capacity_bytes_per_second < 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.port }} on {{ $labels.instance }} has
            {{ $value | humanizePercentage }} of its capacity

      # Use it to inhibit ZeroflapPortCritical.
      - alert: ZeroflapManyHostsCritical
        expr: count(count by (instance) (zeroflap_port_health{state="critical"} == 1)) >= 5
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} hosts have a critical port; look for a switch that they share"

      # Silence is not health.
      - alert: ZeroflapBlind
        expr: |
          zeroflap_up == 0 or zeroflap_recording_complete == 0
            or zeroflap_port_health{state="unknown"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "zeroflapd on {{ $labels.instance }} is stopped, or cannot see or record a port"
          description: 'Run "zfctl status" on the host.'

      # Then there is no zeroflap_up at all. The targets are known by what they gave in the last day.
      - alert: ZeroflapSilent
        expr: last_over_time(zeroflap_up[1d]) unless zeroflap_up
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has stopped giving Zero Flap's metrics"
          description: "Check the host, and zeroflap-exporter.service on it."

      # For a target that has never answered, or not for a day. Its job must be named so.
      - alert: ZeroflapExporterDown
        expr: up{job="zeroflap"} == 0 unless on (job, instance) last_over_time(zeroflap_up[1d])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The exporter on {{ $labels.instance }} does not answer"

      # The textfile collector goes on serving a file that nobody rewrites.
      - alert: ZeroflapStale
        expr: time() - max by (instance) (zeroflap_sample_timestamp_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The newest reading from {{ $labels.instance }} is over 10 minutes old"
          description: 'Check what runs "zfctl metrics --output", and the clock of the host.'
