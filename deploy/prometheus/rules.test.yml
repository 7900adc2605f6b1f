# Each alert fires for the series that deserve it, and stays quiet for the near misses beside them.
rule_files: [rules.yml]
evaluation_interval: 1m
group_eval_order: [weir-recording, weir-pages, weir-links, weir-alerts]

tests:
  - name: errors
    interval: 1m
    input_series:
      - {series: 'agent_errors_total{job="weir", hostname="h", agent_name="bad", status="backend"}', values: 0+60x30}
      - {series: 'agent_errors_total{job="weir", hostname="h", agent_name="bad", status="canceled"}', values: 0+60x30}
      - {series: 'agent_tx_requests_num_total{job="weir", hostname="h", agent_name="bad"}', values: 0+120x30}
      - {series: 'agent_rx_requests_num_total{job="weir", hostname="h", agent_name="bad"}', values: 0+240x30}
      - {series: 'agent_errors_total{job="weir", hostname="h", agent_name="dead", status="backend"}', values: 0+60x30}
      - {series: 'agent_tx_requests_num_total{job="weir", hostname="h", agent_name="dead"}', values: 0x30}
      - {series: 'agent_rx_requests_num_total{job="weir", hostname="h", agent_name="dead"}', values: 0x30}
      - {series: 'agent_errors_total{job="weir", hostname="h", agent_name="reader", status="backend"}', values: 0+1x30}
      - {series: 'agent_tx_requests_num_total{job="weir", hostname="h", agent_name="reader"}', values: 0x30}
      - {series: 'agent_rx_requests_num_total{job="weir", hostname="h", agent_name="reader"}', values: 0+600x30}
      - {series: 'agent_errors_total{job="weir", agent_name="explained", status="backend"}', values: 0+60x30}
      - {series: 'agent_tx_requests_num_total{job="weir", agent_name="explained"}', values: 0x30}
      - {series: 'agent_rx_requests_num_total{job="weir", agent_name="explained"}', values: 0x30}
      - {series: 'agent_peer_errors_total{job="weir", agent_name="explained", peer="p"}', values: 0+60x30}
      - {series: 'agent_errors_total{job="other", agent_name="bad", status="backend"}', values: 0+60x30}
      - {series: 'agent_tx_requests_num_total{job="other", agent_name="bad"}', values: 0x30}
      - {series: 'agent_rx_requests_num_total{job="other", agent_name="bad"}', values: 0x30}
    alert_rule_test:
      - {alertname: WeirTransferErrors, eval_time: 5m}
      - alertname: WeirTransferErrors
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: weir, hostname: h, agent_name: bad, severity: warning, finding: failing}
            exp_annotations:
              summary: 25% of the operations of bad on h fail.
              description: The status label of agent_errors_total gives the cause.
          - exp_labels: {job: weir, hostname: h, agent_name: dead, severity: warning, finding: failing}
            exp_annotations:
              summary: 100% of the operations of dead on h fail.
              description: The status label of agent_errors_total gives the cause.

  - name: latency, with bounds as a scrape and as OTLP spell them, and as a native histogram
    interval: 1m
    input_series:
      - {series: 'agent_xfer_time_us_bucket{job="weir", hostname="h", agent_name="scraped", le="500000.0"}', values: 0x30}
      - {series: 'agent_xfer_time_us_bucket{job="weir", hostname="h", agent_name="scraped", le="1e+06"}', values: 0+60x30}
      - {series: 'agent_xfer_time_us_bucket{job="weir", hostname="h", agent_name="scraped", le="+Inf"}', values: 0+60x30}
      - {series: 'agent_xfer_time_us_bucket{job="weir", hostname="h", agent_name="pushed", le="500000"}', values: 0x30}
      - {series: 'agent_xfer_time_us_bucket{job="weir", hostname="h", agent_name="pushed", le="1000000"}', values: 0+60x30}
      - {series: 'agent_xfer_time_us_bucket{job="weir", hostname="h", agent_name="pushed", le="+Inf"}', values: 0+60x30}
      - series: 'agent_xfer_time_us{job="weir", hostname="h", agent_name="native"}'
        values: '{{schema:-53 custom_values:[5e5 1e6]}}+{{schema:-53 count:60 buckets:[0 60] custom_values:[5e5 1e6]}}x30'
      - {series: 'agent_xfer_time_us_bucket{job="weir", agent_name="explained", le="1000000"}', values: 0+60x30}
      - {series: 'agent_xfer_time_us_bucket{job="weir", agent_name="explained", le="+Inf"}', values: 0+60x30}
      - {series: 'agent_peer_unpolled_micros{job="weir", agent_name="explained", peer="p"}', values: 2e7x30}
      - {series: 'agent_xfer_time_us_bucket{job="weir", hostname="h", agent_name="quick", le="500000"}', values: 0+600x30}
      - {series: 'agent_xfer_time_us_bucket{job="weir", hostname="h", agent_name="quick", le="1000000"}', values: 0+601x30}
      - {series: 'agent_xfer_time_us_bucket{job="weir", hostname="h", agent_name="quick", le="+Inf"}', values: 0+601x30}
      - {series: 'agent_xfer_time_us_bucket{job="weir", hostname="h", agent_name="idle", le="1000000"}', values: 9x30}
      - {series: 'agent_xfer_time_us_bucket{job="weir", hostname="h", agent_name="idle", le="+Inf"}', values: 9x30}
    alert_rule_test:
      - {alertname: WeirSlowTransfers, eval_time: 5m}
      - alertname: WeirSlowTransfers
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: weir, hostname: h, agent_name: scraped, severity: warning}
            exp_annotations:
              summary: The p99 transfer time of scraped on h is 995ms.
              description: Compare its peers and its transfer sizes on the dashboard.
          - exp_labels: {job: weir, hostname: h, agent_name: native, severity: warning}
            exp_annotations:
              summary: The p99 transfer time of native on h is 995ms.
              description: Compare its peers and its transfer sizes on the dashboard.
          - exp_labels: {job: weir, hostname: h, agent_name: pushed, severity: warning}
            exp_annotations:
              summary: The p99 transfer time of pushed on h is 995ms.
              description: Compare its peers and its transfer sizes on the dashboard.

  - name: loss
    interval: 1m
    input_series:
      - {series: 'weir_collector_ring_full_total{job="weir", hostname="h", agent_name="full"}', values: 0x5 1x30}
      - {series: 'agent_telemetry_events_dropped_total{job="weir", hostname="h", agent_name="full"}', values: 0x36}
      - {series: 'agent_telemetry_events_dropped_total{job="weir", hostname="h", agent_name="drops"}', values: 0x5 8x30}
      - {series: 'weir_collector_ring_full_total{job="weir", hostname="h", agent_name="fine"}', values: 0x36}
      - {series: 'weir_collector_ring_full_total{job="weir", hostname="h", agent_name="new"}', values: _x6 1x30}
      - {series: 'weir_tap_part_off{job="weir", hostname="h", agent_name="off", part="ids"}', values: _x6 1x9}
    alert_rule_test:
      - {alertname: WeirTelemetryLoss, eval_time: 5m}
      - alertname: WeirTelemetryLoss
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: weir, hostname: h, agent_name: full, severity: warning, finding: loss}
            exp_annotations:
              summary: full on h lost events, so its totals are too low.
              description: The log of its collector or process gives the remedy.
          - exp_labels: {job: weir, hostname: h, agent_name: drops, severity: warning, finding: loss}
            exp_annotations:
              summary: drops on h lost events, so its totals are too low.
              description: The log of its collector or process gives the remedy.
          - exp_labels: {job: weir, hostname: h, agent_name: new, severity: warning, finding: loss}
            exp_annotations:
              summary: new on h lost events, so its totals are too low.
              description: The log of its collector or process gives the remedy.
          - exp_labels: {job: weir, hostname: h, agent_name: "off", severity: warning, finding: loss}
            exp_annotations:
              summary: off on h lost events, so its totals are too low.
              description: The log of its collector or process gives the remedy.
      - {alertname: WeirTelemetryLoss, eval_time: 30m}

  - name: files
    interval: 1m
    input_series:
      - {series: 'weir_collector_files{job="weir", hostname="h", state="read_only"}', values: 8x15 0x15}
      - {series: 'weir_collector_files{job="weir", hostname="h", state="waiting"}', values: 0x30}
      - {series: 'weir_collector_files{job="weir", hostname="h", state="skipped"}', values: 1x30}
    alert_rule_test:
      - alertname: WeirFilesNotCollected
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: weir, hostname: h, state: read_only, severity: warning}
            exp_annotations:
              summary: 8 files on h are read_only, and not exported.
              description: The collector's log gives the remedy.
      - {alertname: WeirFilesNotCollected, eval_time: 20m}

  - name: exporters and targets
    interval: 1m
    input_series:
      - {series: 'weir_exporter_up{job="weir", hostname="h", exporter="prometheus"}', values: 1x20}
      - {series: 'weir_exporter_up{job="weir", hostname="h", exporter="otlp"}', values: 0x9 1x10}
      - {series: 'weir_exporter_up{job="weir", hostname="h", exporter="doca"}', values: 1x20}
      - {series: 'weir_exporter_connected{job="weir", hostname="h", exporter="doca"}', values: 0x9 1x10}
      - {series: 'up{job="weir", instance="gone"}', values: 0x9 1x10}
      - {series: 'up{job="weir", instance="blip"}', values: 1x5 0 0 0 1x11}
      - {series: 'up{job="other", instance="gone"}', values: 0x20}
    alert_rule_test:
      - alertname: WeirExporterDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: weir, hostname: h, exporter: otlp, severity: warning}
            exp_annotations:
              summary: The otlp exporter on h does not deliver.
              description: The process's log gives the cause.
          - exp_labels: {job: weir, hostname: h, exporter: doca, severity: warning}
            exp_annotations:
              summary: The doca exporter on h does not deliver.
              description: The process's log gives the cause.
      - {alertname: WeirExporterDown, eval_time: 15m}
      - alertname: WeirTargetDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: weir, instance: gone, severity: warning, finding: unreachable}
            exp_annotations:
              summary: gone cannot be scraped.
              description: Prometheus's page of targets gives the error.
      - {alertname: WeirTargetDown, eval_time: 15m}

  - name: one of several collectors stops pushing
    interval: 1m
    input_series:
      - {series: 'weir_collector_files{job="ml/weir", instance="1", hostname="alone", state="exported"}', values: 1x10}
      - {series: 'agent_state{job="ml/weir", instance="1", hostname="alone", agent_name="a", state="ended"}', values: 1x10}
      - {series: 'agent_state{job="ml/weir", instance="1", hostname="alone", agent_name="b", state="ended"}', values: 0x10}
      - {series: 'weir_collector_files{job="weir", instance="2", hostname="shared", state="exported"}', values: 1x10}
      - {series: 'weir_collector_files{job="weir", instance="3", hostname="shared", state="exported"}', values: 1x90}
      - {series: 'weir_collector_files{job="weir", instance="4", hostname="restarts", state="exported"}', values: 1x10}
      - {series: 'weir_collector_files{job="weir", instance="5", hostname="restarts", state="exported"}', values: _x11 1x80}
      - {series: 'weir_collector_files{job="weir", instance="6", hostname="shut-down", state="exported"}', values: 1x10}
      - {series: 'agent_state{job="weir", instance="6", hostname="shut-down", state="ended"}', values: 0x9 1}
      - {series: 'weir_collector_files{job="weir", instance="7", hostname="scraped", state="exported"}', values: 1x10}
      - {series: 'up{job="weir", instance="7"}', values: 1x10}
    alert_rule_test:
      - {alertname: WeirPushStopped, eval_time: 12m}
      - alertname: WeirPushStopped
        eval_time: 14m
        exp_alerts:
          - exp_labels: {job: ml/weir, hostname: alone, severity: warning, finding: unreachable}
            exp_annotations:
              summary: A collector on alone has stopped pushing.
              description: Check that it runs, and that its log shows no failed export.
          - exp_labels: {job: weir, hostname: shared, severity: warning, finding: unreachable}
            exp_annotations:
              summary: A collector on shared has stopped pushing.
              description: Check that it runs, and that its log shows no failed export.
      - {alertname: WeirPushStopped, eval_time: 73m}

  - name: nothing arrives
    interval: 1m
    input_series:
      - {series: 'agent_tx_bytes_total{job="weir"}', values: 0x15}
      - {series: 'weir_collector_files{job="weir", state="exported"}', values: 0x35}
      - {series: 'agent_tx_bytes_total{job="other"}', values: 0x60}
    alert_rule_test:
      - {alertname: WeirAbsent, eval_time: 15m}
      - {alertname: WeirAbsent, eval_time: 35m}
      - alertname: WeirAbsent
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, finding: unreachable}
            exp_annotations:
              summary: No metrics arrive for the job weir.
              description: Check the job's name, and the PodMonitor or the OTLP endpoint.
