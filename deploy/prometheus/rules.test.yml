# Each alert fires for the series that deserve it, and stays quiet for the near misses beside them.
rule_files: [rules.yml]
evaluation_interval: 1m
group_eval_order: [weir-recording, weir-findings, weir-alerts]

tests:
  - name: throughput during a long download and as it ends, beside bytes with no peer and a tapped agent
    interval: 1m
    input_series:
      - {series: 'agent_tx_bytes_total{agent_name="java"}', values: 0+60x20}
      - {series: 'agent_rx_bytes_total{agent_name="java"}', values: 0x11 72000x8}
      - {series: 'agent_peer_bytes_total{agent_name="java", backend="s3", peer="p", direction="tx"}', values: 0x20}
      - {series: 'agent_peer_bytes_total{agent_name="java", backend="s3", peer="p", direction="rx"}', values: 0x11 72000x8}
      - {series: 'agent_peer_moved_bytes_total{agent_name="java", backend="s3", peer="p"}', values: 0+6000x12 72000x7}
      - {series: 'agent_tx_bytes_total{agent_name="tapped"}', values: 0+120x20}
      - {series: 'agent_rx_bytes_total{agent_name="tapped"}', values: 0x20}
      - {series: 'agent_peer_bytes_total{agent_name="tapped", backend="ucx", peer="p", direction="tx"}', values: 0+120x20}
    promql_expr_test:
      - expr: round(agent:bytes:rate5m)
        eval_time: 10m
        exp_samples: &throughput
          - {labels: '{agent_name="java"}', value: 101}
          - {labels: '{agent_name="tapped"}', value: 2}
      - {expr: 'round(agent:bytes:rate5m)', eval_time: 12m, exp_samples: *throughput}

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
      - {series: 'agent_xfer_time_us_bucket{job="weir", hostname="i", agent_name="explained", le="1000000"}', values: 0+60x30}
      - {series: 'agent_xfer_time_us_bucket{job="weir", hostname="i", agent_name="explained", le="+Inf"}', values: 0+60x30}
      - {series: 'weir_finding{job="weir", hostname="i", finding="slow_peer", culprit="p"}', values: 1x30}
      # A healthy engine with long steps, whose poll gap is 99% of the time.
      - {series: 'agent_xfer_time_us_bucket{job="weir", hostname="h", agent_name="steps", le="1000000"}', values: 0+60x30}
      - {series: 'agent_xfer_time_us_bucket{job="weir", hostname="h", agent_name="steps", le="+Inf"}', values: 0+60x30}
      - {series: 'agent_xfer_time_total{job="weir", hostname="h", agent_name="steps"}', values: 0+2e7x30}
      - {series: 'agent_peer_poll_gap_micros_total{job="weir", hostname="h", agent_name="steps", backend="ucx", peer="p"}', values: 0+198e5x30}
      # Transfers of 50 s, which are past the last bucket.
      - {series: 'agent_xfer_time_us_bucket{job="weir", hostname="h", agent_name="past", le="10000000"}', values: 0x30}
      - {series: 'agent_xfer_time_us_bucket{job="weir", hostname="h", agent_name="past", le="+Inf"}', values: 0+1x30}
      - {series: 'agent_xfer_time_total{job="weir", hostname="h", agent_name="past"}', values: 0+5e7x30}
      - {series: 'agent_peer_poll_gap_micros_total{job="weir", hostname="h", agent_name="past", backend="ucx", peer="p"}', values: 0+1000x30}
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
              summary: The p99 transfer time of scraped on h is over 500ms.
              description: Compare its peers and its transfer sizes on the dashboard.
          - exp_labels: {job: weir, hostname: h, agent_name: past, severity: warning}
            exp_annotations:
              summary: The p99 transfer time of past on h is over 500ms.
              description: Compare its peers and its transfer sizes on the dashboard.
          - exp_labels: {job: weir, hostname: h, agent_name: native, severity: warning}
            exp_annotations:
              summary: The p99 transfer time of native on h is over 500ms.
              description: Compare its peers and its transfer sizes on the dashboard.
          - exp_labels: {job: weir, hostname: h, agent_name: pushed, severity: warning}
            exp_annotations:
              summary: The p99 transfer time of pushed on h is over 500ms.
              description: Compare its peers and its transfer sizes on the dashboard.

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
