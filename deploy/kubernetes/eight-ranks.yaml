# Eight tapped ranks of a vLLM decode in one pod, with Weir beside them. Needs Kubernetes 1.29, the
# Prometheus Operator 0.88 and Prometheus 3.8, or later ones. Replace the images and the engine's
# command. vLLM's decode starts the transfers, so it is the side that records them.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: decode
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: decode}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: decode
        telemetry: weir
    spec:
      # One user, since Weir reads and removes the engine's files. This is vLLM's own account.
      securityContext: {runAsUser: 2000, runAsGroup: 0, fsGroup: 0, runAsNonRoot: true}
      # Lets Weir see that a rank's process is stopped. Everything else works without it.
      shareProcessNamespace: true
      # A Service named weir would otherwise add WEIR_* variables to every container.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60

      initContainers:
        - name: weir-tap
          image: registry.example.com/weir:0.1.0
          args: [tap, --copy-to, /opt/weir-tap]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 256Mi}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: tap, mountPath: /opt/weir-tap}

        # restartPolicy makes this a native sidecar: it starts before the engine and stops after it.
        - name: weir
          image: registry.example.com/weir:0.1.0
          restartPolicy: Always
          # Dynamo gives rank i the port 19090 + i, and a rank that cannot bind exits.
          args: [collect, /run/nixl, --port, "9464"]
          env:
            - {name: WEIR_JAVA_OPTS, value: -Xmx128m}
            # To read it: kubectl cp -c weir POD:/var/lib/weir/history DIR && weir doctor DIR
            - {name: WEIR_EXPORTER, value: "prometheus,history"}
            - {name: WEIR_HISTORY_DIR, value: /var/lib/weir/history}
            # With scrapeNativeHistograms below, a peer's histogram is 1 series in place of 21.
            - {name: WEIR_PROMETHEUS_NATIVE, value: peers}
            # If you add the otlp exporter, this lets a stuck transfer page within a minute.
            - {name: OTEL_METRIC_EXPORT_INTERVAL, value: "15000"}
          ports:
            - {name: weir, containerPort: 9464}
          # No probes. One for startup or readiness would let telemetry hold the engine back, and one
          # for liveness would fail for ever with TLS or with OTLP alone. The alerts watch Weir.
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "1", memory: 256Mi}
          securityContext: *confined
          volumeMounts:
            - {name: nixl, mountPath: /run/nixl}
            - {name: history, mountPath: /var/lib/weir}

      containers:
        - name: engine
          image: registry.example.com/vllm-with-nixl:1.0
          # The shell puts the tap before whatever the image preloads, which env would replace. To see
          # which links have only TCP, add :/opt/weir-tap/libweir_tap_ucx.so to the last word.
          command: [sh, -c, 'export LD_PRELOAD="$0:$LD_PRELOAD"; exec "$@"', /opt/weir-tap/libweir_tap.so]
          args:
            - vllm
            - serve
            - Qwen/Qwen3-32B
            - --tensor-parallel-size=8
            - '--kv-transfer-config={"kv_connector":"NixlConnector","kv_role":"kv_consumer"}'
          env:
            - name: VLLM_NIXL_SIDE_CHANNEL_HOST
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - {name: WEIR_TAP_DIR, value: /run/nixl}
          ports:
            - {name: http, containerPort: 8000}
          resources:
            requests: {cpu: "32", memory: 256Gi}
            limits: {memory: 256Gi, nvidia.com/gpu: 8}
          # This meets PodSecurity's "restricted". RDMA needs the node to lift the limit on locked
          # memory, or else the capability IPC_LOCK, which that standard refuses.
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: nixl, mountPath: /run/nixl}
            - {name: tap, mountPath: /opt/weir-tap, readOnly: true}
            - {name: shm, mountPath: /dev/shm}

      volumes:
        # Eight tap files take 21 MiB, and those of ended ranks stay for two minutes.
        - {name: nixl, emptyDir: {medium: Memory, sizeLimit: 256Mi}}
        # The history keeps to 64 MiB, and outlives a container's restart. To have it outlive the pod
        # too, use a persistentVolumeClaim, which any number of pods may share.
        - {name: history, emptyDir: {sizeLimit: 128Mi}}
        - {name: tap, emptyDir: {sizeLimit: 16Mi}}
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: 16Gi}}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: weir
  # Add the labels that your Prometheus's podMonitorSelector asks for.
spec:
  selector:
    matchLabels: {telemetry: weir}
  # The pod's label of this name becomes job="weir", which the rules select.
  jobLabel: telemetry
  scrapeNativeHistograms: true
  # This keeps NIXL's own _bucket series, which your other dashboards may use.
  scrapeClassicHistograms: true
  podMetricsEndpoints:
    - port: weir
      path: /metrics
      interval: 15s
      # A peer's exemplar travels in one classic bucket, which would come and go as three series.
      # No alert reads them. Without native histograms, remove this to see the peers' percentiles.
      metricRelabelings:
        - {action: drop, sourceLabels: [__name__], regex: agent_peer_xfer_time_micros_.+}
