# Eight NIXL ranks in one pod, with Weir beside them. Needs Kubernetes 1.29 or later and the
# Prometheus Operator. Replace the two images and the engine's command.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: prefill
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: prefill}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: prefill
        telemetry: weir
    spec:
      # One uid for both containers: consuming a ring needs write access to the engine's file.
      securityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000, runAsNonRoot: true}
      # A Service named weir would otherwise add WEIR_* variables to every container.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60

      initContainers:
        # restartPolicy makes this a native sidecar: it starts before the engine and stops after it.
        - name: weir
          image: registry.example.com/weir:0.1.0
          restartPolicy: Always
          # Dynamo gives rank i the port 19090 + i, and a rank that cannot bind exits.
          args: [collect, /run/nixl, --port, "9464"]
          env:
            - {name: WEIR_JAVA_OPTS, value: -Xmx64m}
          ports:
            - {name: weir, containerPort: 9464}
          # No startup or readiness probe: either would let telemetry hold the engine back.
          livenessProbe:
            httpGet: {path: /-/healthy, port: weir}
            initialDelaySeconds: 30
            periodSeconds: 30
            timeoutSeconds: 10
          # A CPU limit below one core would pause the reader for long enough to fill a ring.
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {cpu: "1", memory: 192Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: nixl, mountPath: /run/nixl}
            - {name: weir-tmp, mountPath: /tmp}

      containers:
        - name: engine
          image: registry.example.com/vllm-with-nixl:1.0
          command: [sh, -c]
          # vLLM names its agents afresh at each start, and nothing else deletes the old rings.
          args:
            - >-
              rm -f /run/nixl/* &&
              exec vllm serve "$MODEL" --tensor-parallel-size 8
              --kv-transfer-config '{"kv_connector":"NixlConnector","kv_role":"kv_both"}'
          env:
            - {name: MODEL, value: Qwen/Qwen3-32B}
            - name: VLLM_NIXL_SIDE_CHANNEL_HOST
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - {name: NIXL_TELEMETRY_ENABLE, value: "y"}
            - {name: NIXL_TELEMETRY_EXPORTER, value: BUFFER}
            - {name: NIXL_TELEMETRY_DIR, value: /run/nixl}
            # NIXL's defaults, 4096 and 100, lose events above 10,000 transfers a second.
            - {name: NIXL_TELEMETRY_BUFFER_SIZE, value: "262144"}
            - {name: NIXL_TELEMETRY_RUN_INTERVAL, value: "10"}
          ports:
            - {name: http, containerPort: 8000}
          resources:
            requests: {cpu: "32", memory: 256Gi}
            limits: {memory: 256Gi, nvidia.com/gpu: 8}
          volumeMounts:
            - {name: nixl, mountPath: /run/nixl}
            - {name: shm, mountPath: /dev/shm}

      volumes:
        # Eight rings take 32 MiB, or 112 MiB before NIXL 1.1. Leave room: an engine that writes
        # to a mapped file on a full volume is killed.
        - {name: nixl, emptyDir: {medium: Memory, sizeLimit: 256Mi}}
        - {name: weir-tmp, emptyDir: {sizeLimit: 16Mi}}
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
  podMetricsEndpoints:
    - {port: weir, path: /metrics, interval: 15s}
