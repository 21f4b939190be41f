# SPDX-License-Identifier: GPL-2.0-or-later
# Run with: promtool test rules alerts_test.yml
rule_files: [alerts.yml]
tests:
  - name: a critical port alerts at once, and no longer when it has recovered
    interval: 1m
    input_series:
      - {series: 'zeroflap_port_health{instance="a",port="eth0",state="critical"}', values: 0 1 0}
    alert_rule_test:
      - {eval_time: 0m, alertname: ZeroflapPortCritical}
      - eval_time: 1m
        alertname: ZeroflapPortCritical
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, port: eth0, state: critical}
            exp_annotations:
              summary: eth0 on a is not fit for work
              description: Run "zfctl why eth0" on the host.
      - {eval_time: 2m, alertname: ZeroflapPortCritical}

  - name: a host that lacks ports alerts
    interval: 1m
    input_series:
      - {series: 'zeroflap_ports_lacking{instance="a",expectation="1"}', values: 0 2}
    alert_rule_test:
      - {eval_time: 0m, alertname: ZeroflapPortsLacking}
      - eval_time: 1m
        alertname: ZeroflapPortsLacking
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, expectation: "1"}
            exp_annotations:
              summary: a lacks 2 of the ports that the site expects
              description: Run "zfctl doctor" on the host.

  - name: a lasting warning alerts, but not in maintenance
    interval: 1m
    input_series:
      - {series: 'zeroflap_port_health{instance="a",port="eth0",state="warning"}', values: 1x9}
      - {series: 'zeroflap_port_maintenance{instance="a",port="eth0"}', values: 0x9}
      - {series: 'zeroflap_port_health{instance="a",port="eth1",state="warning"}', values: 1x9}
      - {series: 'zeroflap_port_maintenance{instance="a",port="eth1"}', values: 1x9}
    alert_rule_test:
      - {eval_time: 4m, alertname: ZeroflapPortWarning}
      - eval_time: 6m
        alertname: ZeroflapPortWarning
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, port: eth0, state: warning}
            exp_annotations:
              summary: eth0 on a needs a look
              description: Run "zfctl why eth0" on the host.

  - name: a verdict asks for a repair
    interval: 1m
    input_series:
      - series: 'zeroflap_verdict_info{instance="a",port="eth0",side="fiber",candidates="fiber,optic",verdict="fiber: cut"}'
        values: 1x20
    alert_rule_test:
      - {eval_time: 14m, alertname: ZeroflapRepairNeeded}
      - eval_time: 16m
        alertname: ZeroflapRepairNeeded
        exp_alerts:
          - exp_labels: {severity: info, instance: a, port: eth0, side: fiber, verdict: "fiber: cut",
                         candidates: "fiber,optic"}
            exp_annotations:
              summary: "eth0 on a: fiber: cut"
              description: 'Likeliest first: fiber,optic. "zfctl ticket eth0" on the host writes a ticket.'

  - name: flaps alert, and a restart of the daemon is no flap
    interval: 1m
    input_series:
      - {series: 'zeroflap_flaps_total{instance="a",port="eth0"}', values: 0x5 1 2 4 4 4}
      - {series: 'zeroflap_flaps_total{instance="a",port="eth1"}', values: 40x5 0 0 1 1 1}
    alert_rule_test:
      - eval_time: 10m
        alertname: ZeroflapPortFlapping
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, port: eth0}
            exp_annotations: {summary: eth0 on a is flapping}

  - name: a degraded port alerts, unlike a whole one or a dead one
    interval: 1m
    input_series:
      - {series: 'zeroflap_capacity_bytes_per_second{instance="a",port="eth0"}', values: 75x9}
      - {series: 'zeroflap_capacity_bytes_per_second{instance="a",port="eth1"}', values: 100x9}
      - {series: 'zeroflap_capacity_bytes_per_second{instance="a",port="eth2"}', values: 0x9}
      - {series: 'zeroflap_full_capacity_bytes_per_second{instance="a",port="eth0"}', values: 100x9}
      - {series: 'zeroflap_full_capacity_bytes_per_second{instance="a",port="eth1"}', values: 100x9}
      - {series: 'zeroflap_full_capacity_bytes_per_second{instance="a",port="eth2"}', values: 100x9}
    alert_rule_test:
      - eval_time: 6m
        alertname: ZeroflapCapacityReduced
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, port: eth0}
            exp_annotations: {summary: eth0 on a has 75% of its capacity}

  - name: hosts are counted, not ports
    interval: 1m
    input_series:
      - {series: 'zeroflap_port_health{instance="a",port="eth0",state="critical"}', values: 1 1}
      - {series: 'zeroflap_port_health{instance="a",port="eth1",state="critical"}', values: 1 1}
      - {series: 'zeroflap_port_health{instance="b",port="eth0",state="critical"}', values: 1 1}
      - {series: 'zeroflap_port_health{instance="c",port="eth0",state="critical"}', values: 1 1}
      - {series: 'zeroflap_port_health{instance="d",port="eth0",state="critical"}', values: 1 1}
      - {series: 'zeroflap_port_health{instance="e",port="eth0",state="critical"}', values: 0 1}
    alert_rule_test:
      - {eval_time: 0m, alertname: ZeroflapManyHostsCritical}
      - eval_time: 1m
        alertname: ZeroflapManyHostsCritical
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: 5 hosts have a critical port; look for a switch that they share

  - name: a stopped daemon alerts, and a restart does not
    interval: 1m
    input_series:
      - {series: 'zeroflap_up{instance="a"}', values: 0x12}
      - {series: 'zeroflap_up{instance="b"}', values: 1x9 0 0 1}
    alert_rule_test:
      - eval_time: 11m
        alertname: ZeroflapBlind
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: zeroflapd on a is stopped, or cannot see or record a port
              description: Run "zfctl status" on the host.

  - name: an exporter that has gone alerts, and so does one that never came
    interval: 1m
    input_series:
      - {series: 'zeroflap_up{job="zeroflap",instance="a"}', values: 1 1 stale}
      - {series: 'up{job="zeroflap",instance="a"}', values: 1 1 0x20}
      - {series: 'up{job="zeroflap",instance="b"}', values: 0x20}
      - {series: 'zeroflap_up{job="zeroflap",instance="c"}', values: 1x20}
      - {series: 'up{job="zeroflap",instance="c"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: ZeroflapSilent}
      - eval_time: 15m
        alertname: ZeroflapSilent
        exp_alerts:
          - exp_labels: {severity: warning, job: zeroflap, instance: a}
            exp_annotations:
              summary: a has stopped giving Zero Flap's metrics
              description: Check the host, and zeroflap-exporter.service on it.
      - eval_time: 15m
        alertname: ZeroflapExporterDown
        exp_alerts:
          - exp_labels: {severity: warning, job: zeroflap, instance: b}
            exp_annotations:
              summary: The exporter on b does not answer

  - name: a file that is no longer written alerts
    interval: 1m
    input_series:
      - {series: 'zeroflap_sample_timestamp_seconds{instance="a",port="eth0"}', values: 0x20}
      - {series: 'zeroflap_sample_timestamp_seconds{instance="b",port="eth0"}', values: 0x20}
      - {series: 'zeroflap_sample_timestamp_seconds{instance="b",port="eth1"}', values: 0+60x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: ZeroflapStale}
      - eval_time: 17m
        alertname: ZeroflapStale
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The newest reading from a is over 10 minutes old
              description: Check what runs "zfctl metrics --output", and the clock of the host.
