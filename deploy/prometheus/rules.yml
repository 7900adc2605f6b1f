# Recording and alert rules. They find an agent under any job, since a Java agent has its application's.
# Those on targets and collectors select the job "weir", which OTLP's service.namespace may prefix. For
# another name, replace every "(.+/)?weir". Test a change with: promtool test rules *.test.yml
#
# Each collector and Java agent applies the rules of weir doctor, and exports weir_finding. The alerts
# select from that, and docs/findings.md says what to do about each value of the label "finding".
# A histogram may be native or classic, so each is read both ways. No rule names a bucket, since a
# scrape and OTLP spell bounds differently. No window is under three of OTLP's default intervals.
groups:
  - name: weir-recording
    rules:
      # An agent's totals count a transfer when it completes, and hold those with no peer too. Where
      # its links count bytes as they move, that count takes the place of their share.
      - record: agent:bytes:rate5m
        expr: |
          clamp_min(
            rate(agent_tx_bytes_total[5m]) + rate(agent_rx_bytes_total[5m])
              + sum without (backend, peer) (
                rate(agent_peer_moved_bytes_total[5m])
                  - sum without (direction) (rate(agent_peer_bytes_total[5m]))
              ),
            0
          )
          or rate(agent_tx_bytes_total[5m]) + rate(agent_rx_bytes_total[5m])

      - record: agent:requests:rate5m
        expr: |
          rate(agent_tx_requests_num_total[5m])
            + rate(agent_rx_requests_num_total[5m])

      # A failed transfer is not counted as a request, so errors are in the divisor too.
      - record: agent:errors:ratio_rate5m
        expr: |
          sum without (status) (rate(agent_errors_total[5m]))
          / (
            sum without (status) (rate(agent_errors_total[5m]))
              + agent:requests:rate5m
            > 0
          )

      # The time covers both directions. Dividing it by sends alone overstates the mean.
      - record: agent:xfer_time_us:mean5m
        expr: rate(agent_xfer_time_total[5m]) / (agent:requests:rate5m > 0)

      # "> 0" drops the NaN of an idle agent.
      - record: agent:xfer_time_us:p99_5m
        expr: |
          histogram_quantile(0.99, rate(agent_xfer_time_us[5m])) > 0
          or histogram_quantile(0.99, rate(agent_xfer_time_us_bucket[5m])) > 0

      - record: job:xfer_time_us:p99_5m
        expr: |
          histogram_quantile(0.99, sum by (job) (rate(agent_xfer_time_us[5m]))) > 0
          or histogram_quantile(0.99, sum by (job, le) (rate(agent_xfer_time_us_bucket[5m]))) > 0

      # What is pushed has no "up". A restart changes "instance", so collectors are counted by host.
      - record: host:pushing_collectors:count
        expr: |
          count by (job, hostname) (
            last_over_time(weir_collector_files{job=~"(.+/)?weir", state="exported"}[3m])
            unless on (job, instance) last_over_time(up{job=~"(.+/)?weir"}[3m])
          )

  - name: weir-findings
    interval: 15s
    rules:
      # A finding that has ended is exported as 0 for a while, since a pushed series never goes
      # stale. The window keeps the last word of a collector that ended with its engine.
      - record: finding:hosts:count
        expr: count by (job, finding, culprit) (last_over_time(weir_finding[3m]) == 1)

      # Hosts see different sides of one fault. As in weir doctor, a culprit has only its gravest.
      - record: culprit:gravest:count
        expr: |
          finding:hosts:count{finding="stuck"}
          or on (job, culprit) finding:hosts:count{finding="failing"}
          or on (job, culprit) finding:hosts:count{finding="cannot_connect"}
          or on (job, culprit) finding:hosts:count{finding="died"}
          or on (job, culprit) finding:hosts:count{finding="stopped"}
          or on (job, culprit) finding:hosts:count{finding="must_reconnect"}
          or on (job, culprit) finding:hosts:count{finding="caller_errors"}
          or on (job, culprit) finding:hosts:count{finding="throttled"}
          or on (job, culprit) finding:hosts:count{finding="undelivered"}
          or on (job, culprit) finding:hosts:count{finding="slow_caller"}
          or on (job, culprit) finding:hosts:count{finding="polls_late"}
          or on (job, culprit) finding:hosts:count{finding="tcp_only"}
          or on (job, culprit) finding:hosts:count{finding="slow_peer"}
          or on (job, culprit) finding:hosts:count{finding="slow_agent"}
          or on (job, culprit) finding:hosts:count{finding="leak"}

      # The agents that count errors while no link of theirs, and none to them, does.
      - record: culprit:peerless_errors:ratio_rate5m
        expr: |
          max by (job, culprit) (
            label_replace(
              agent:errors:ratio_rate5m > 0
                unless ignoring (backend, peer) rate(agent_peer_errors_total[5m]) > 0,
              "culprit", "$1", "agent_name", "(.*)"
            )
          )
          unless on (job, culprit) label_replace(
            rate(agent_peer_errors_total[5m]) > 0, "culprit", "$1", "peer", "(.*)"
          )

      - alert: WeirStuckTransfers
        expr: culprit:gravest:count{finding="stuck"}
        labels: {severity: critical, finding: stuck}
        annotations:
          summary: Transfers are stuck because of {{ $labels.culprit }}.
          description: Look at its log, its threads and its network. The page /findings says whether it is a client or a server.
          # Who the culprit is, if this Prometheus has it as an agent. A namesake that lives comes first.
          process: &process >-
            {{ $agent := printf "{job=%q, agent_name=%q}" $labels.job $labels.culprit }}
            {{- $living := printf "unless ignoring (pid, title, state) agent_state{job=%q, state='ended'} == 1" $labels.job }}
            {{- with printf "agent_info%s %s or last_over_time(agent_info%[1]s[10m])" $agent $living | query }}{{ with first . -}}
            {{ .Labels.title }} (pid {{ .Labels.pid }} on {{ .Labels.hostname }})
            {{- end }}{{ else }}
            {{- with printf "agent_tx_bytes_total%s" $agent | query }}on {{ first . | label "hostname" }}{{ end }}{{ end }}
            {{- with printf "agent_state%s == 1 %s or agent_state%[1]s == 1" $agent $living | query }}: {{ first . | label "state" }}{{ end }}
          # One of the hosts whose page /findings has the evidence.
          seen_on: &seen_on >-
            {{ with printf "last_over_time(weir_finding{job=%q, culprit=%q}[3m]) == 1" $labels.job $labels.culprit | query -}}
            {{ sortByLabel "hostname" . | first | label "hostname" }}{{ end }}

      - alert: WeirFailingPeer
        expr: culprit:gravest:count{finding="failing"} unless on (job, culprit) culprit:peerless_errors:ratio_rate5m
        labels: {severity: critical, finding: failing}
        annotations:
          summary: Transfers fail because of {{ $labels.culprit }}.
          description: The cause label of agent_peer_failures_total says why.
          process: *process
          seen_on: *seen_on

      # For an agent that does not record its peers, such as a NIXL that is not tapped.
      - alert: WeirTransferErrors
        expr: |
          culprit:peerless_errors:ratio_rate5m
          and on (job, culprit) max_over_time(weir_finding{finding="failing"}[3m]) == 1
        for: 10m
        labels: {severity: warning, finding: failing}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the operations of {{ $labels.culprit }} fail."
          description: The status label of agent_errors_total gives the cause.
          process: *process
          seen_on: *seen_on

      - alert: WeirCannotConnect
        expr: culprit:gravest:count{finding="cannot_connect"}
        for: 1m
        labels: {severity: critical, finding: cannot_connect}
        annotations:
          summary: Handshakes fail or hang because of {{ $labels.culprit }}.
          description: See that both ends have a transport in common, and one version of their engine.
          process: *process
          seen_on: *seen_on

      - alert: WeirAgentDied
        expr: culprit:gravest:count{finding="died"}
        labels: {severity: critical, finding: died}
        annotations:
          summary: "{{ $labels.culprit }} has died."
          description: Find why in its log and the kernel's. Restart it, or stop routing to it.
          process: *process
          seen_on: *seen_on

      - alert: WeirAgentStopped
        expr: culprit:gravest:count{finding="stopped"}
        for: 1m
        labels: {severity: warning, finding: stopped}
        annotations:
          summary: The process of {{ $labels.culprit }}, or its parent, is stopped.
          description: A signal or a debugger holds it. SIGCONT resumes it.
          process: *process
          seen_on: *seen_on

      - alert: WeirMustReconnect
        expr: culprit:gravest:count{finding="must_reconnect"}
        for: 1m
        labels: {severity: critical, finding: must_reconnect}
        annotations:
          summary: "{{ $labels.culprit }} has not connected anew since a link broke."
          description: Its peer is well. Have it load the peer's metadata again, or restart it.
          process: *process
          seen_on: *seen_on

      - alert: WeirCallerErrors
        expr: culprit:gravest:count{finding="caller_errors"}
        for: 1m
        labels: {severity: critical, finding: caller_errors}
        annotations:
          summary: The requests of {{ $labels.culprit }} are refused, or it undoes them itself.
          description: Its peers are not at fault. Read its log for the arguments.
          process: *process
          seen_on: *seen_on

      - alert: WeirThrottled
        expr: culprit:gravest:count{finding="throttled"}
        for: 5m
        labels: {severity: warning, finding: throttled}
        annotations:
          summary: "{{ $labels.culprit }} refuses transfers for load."
          description: Send it less, spread the load, or raise its limit.
          process: *process
          seen_on: *seen_on

      - alert: WeirUndelivered
        expr: culprit:gravest:count{finding="undelivered"}
        for: 1m
        labels: {severity: warning, finding: undelivered}
        annotations:
          summary: The notifications of {{ $labels.culprit }} do not arrive.
          description: See that it makes progress, and then check the path.
          process: *process
          seen_on: *seen_on

      - alert: WeirSlowCaller
        expr: culprit:gravest:count{finding="slow_caller"}
        for: 5m
        labels: {severity: warning, finding: slow_caller}
        annotations:
          summary: "{{ $labels.culprit }} spends most of its transfers' time itself."
          description: Its peers are not at fault. Look at how it posts, registers and polls.
          process: *process
          seen_on: *seen_on

      - alert: WeirPollsLate
        expr: culprit:gravest:count{finding="polls_late"}
        for: 5m
        labels: {severity: warning, finding: polls_late}
        annotations:
          summary: "{{ $labels.culprit }} polls its transfers late, or not at all."
          description: Its peers are not at fault. Look for what blocks the engine's loop.
          process: *process
          seen_on: *seen_on

      - alert: WeirTcpOnly
        expr: culprit:gravest:count{finding="tcp_only"}
        for: 5m
        labels: {severity: warning, finding: tcp_only}
        annotations:
          summary: Links of {{ $labels.culprit }} have only TCP, while others have better.
          description: Compare UCX_TLS, UCX_NET_DEVICES and the network devices at both ends.
          process: *process
          seen_on: *seen_on

      - alert: WeirSlowPeer
        expr: culprit:gravest:count{finding="slow_peer"}
        for: 5m
        labels: {severity: warning, finding: slow_peer}
        annotations:
          summary: "{{ $labels.culprit }} is far slower than other peers."
          description: Late polling does not explain it. Check its load and the path to it.
          process: *process
          seen_on: *seen_on

      - alert: WeirSlowAgent
        expr: culprit:gravest:count{finding="slow_agent"}
        for: 5m
        labels: {severity: warning, finding: slow_agent}
        annotations:
          summary: "{{ $labels.culprit }} is slow with peers that serve others well."
          description: Check its own host, its NIC and its switch port.
          process: *process
          seen_on: *seen_on

      - alert: WeirLeak
        expr: culprit:gravest:count{finding="leak"}
        for: 15m
        labels: {severity: warning, finding: leak}
        annotations:
          summary: "{{ $labels.culprit }} piles up handles or open transfers."
          description: Have it end and release every transfer, or it will run out of memory.
          process: *process
          seen_on: *seen_on

      - alert: WeirEngineErrors
        expr: finding:hosts:count{finding="engine_errors"}
        for: 1m
        labels: {severity: warning, finding: engine_errors}
        annotations:
          summary: The engine {{ $labels.culprit }} counts errors that no link explains.
          description: The kind label of weir_engine_errors_total says which. Read the engine's log.
          process: *process
          seen_on: *seen_on

      - alert: WeirBlind
        expr: finding:hosts:count{finding="blind"}
        for: 5m
        labels: {severity: warning, finding: blind}
        annotations:
          summary: Weir cannot see all that {{ $labels.culprit }} does.
          description: Other alerts may stay silent. The page /findings gives the cause.
          process: *process
          seen_on: *seen_on

      # A loss may end between two samples, so its 0 counts too. The second term is for a new agent,
      # whose ring may have filled before its collector had two readings to compare.
      - alert: WeirTelemetryLoss
        expr: |
          group by (job, culprit) (
            last_over_time(weir_finding{finding="loss"}[10m])
            or label_replace(
              weir_collector_ring_full_total{job=~"(.+/)?weir"} > 0
                unless last_over_time(weir_collector_ring_full_total{job=~"(.+/)?weir"}[1h] offset 15m),
              "culprit", "$1", "agent_name", "(.*)"
            )
          )
        labels: {severity: warning, finding: loss}
        annotations:
          summary: "{{ $labels.culprit }} lost events, so its totals are too low."
          description: The log of its collector or process gives the remedy.
          process: *process
          seen_on: *seen_on

  # What is no finding, or is known to no one host.
  - name: weir-alerts
    rules:
      # An engine with long steps sees each end late, so there the time is not the transfer's. The
      # summary gives no p99, since one past the last classic bucket reads as that bucket's bound.
      - alert: WeirSlowTransfers
        expr: |
          agent:xfer_time_us:p99_5m / 1e6 > 0.5
          unless sum without (backend, peer) (rate(agent_peer_poll_gap_micros_total[5m]))
            > rate(agent_xfer_time_total[5m]) / 2
          unless on (job, hostname) weir_finding{finding=~"slow_.*|polls_late|tcp_only"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The p99 transfer time of {{ $labels.agent_name }} on {{ $labels.hostname }} is over 500ms."
          description: Compare its peers and its transfer sizes on the dashboard.

      - alert: WeirFilesNotCollected
        expr: weir_collector_files{job=~"(.+/)?weir", state=~"read_only|waiting"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} files on {{ $labels.hostname }} are {{ $labels.state }}, and not exported."
          description: The collector's log gives the remedy.

      - alert: WeirExporterDown
        expr: weir_exporter_up == 0 or weir_exporter_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.exporter }} exporter on {{ $labels.hostname }} does not deliver."
          description: The process's log gives the cause.

      - alert: WeirTargetDown
        expr: up{job=~"(.+/)?weir"} == 0
        for: 5m
        labels: {severity: warning, finding: unreachable}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."
          description: Prometheus's page of targets gives the error.

      # A host has fewer collectors than is usual for it. A pod that was shut down is no loss: its
      # sidecar stops last, and says in its last export that the tapped agents have ended.
      - alert: WeirPushStopped
        expr: |
          (
            floor(quantile_over_time(0.5, host:pushing_collectors:count[1h]))
              - (host:pushing_collectors:count or 0 * last_over_time(host:pushing_collectors:count[1h]))
            > 0
          )
          unless on (job, hostname) min by (job, instance, hostname) (
            last_over_time(agent_state{state="ended"}[1h5m])
          ) == 1
        labels: {severity: warning, finding: unreachable}
        annotations:
          summary: "A collector on {{ $labels.hostname }} has stopped pushing."
          description: Check that it runs, and that its log shows no failed export.

      - alert: WeirAbsent
        expr: absent(agent_tx_bytes_total{job=~"(.+/)?weir"} or weir_collector_files{job=~"(.+/)?weir"} or weir_records_queued_total)
        for: 10m
        labels: {severity: warning, finding: unreachable}
        annotations:
          summary: No metrics arrive for the job weir.
          description: Check the job's name, and the PodMonitor or the OTLP endpoint.
