# Prometheus alert rules for Halbach. They take the scrape job to be called halbach, and to hold one fleet.
groups:
  - name: halbach
    rules:
      - alert: HalbachUnreachable
        expr: up{job="halbach"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} gives no metrics. Its data plane may still be forwarding."
      - alert: HalbachNotReady
        expr: halbach_ready == 0 and halbach_serving == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not ready. 'halbach status' says why."
      - alert: HalbachDataplaneRestarted
        expr: resets(halbach_dataplane_uptime_seconds[15m]) > 1
        labels: {severity: warning}
        annotations:
          summary: "The data plane of {{ $labels.instance }} keeps restarting."
      - alert: HalbachPortDown
        expr: halbach_port_up == 0 and ignoring (port) halbach_dataplane_up == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Port {{ $labels.port }} of {{ $labels.instance }} has no link."
      - alert: HalbachServiceDown
        expr: (halbach_service_forwarding == 0 or halbach_service_backends_up == 0) and halbach_service_backends > 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "Service {{ $labels.service }} has no backend that is up, seen from {{ $labels.instance }}."
      - alert: HalbachBackendDown
        expr: halbach_backend_state{state="down"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Backend {{ $labels.backend }} of {{ $labels.service }} is down. 'halbach backends' says why."
      - alert: HalbachProbesLostLocally
        expr: rate(halbach_probes_total{outcome="local"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot send some of its probes, so its view of health may be stale."
      - alert: HalbachLosingPackets
        # Not the reasons that any stranger can cause, such as no_service.
        expr: >-
          rate(halbach_dropped_packets_total{reason=~"no_backend|no_route|too_big|nic_full|worker_full|send_full"}[5m]) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} drops {{ $value | humanize }} packets a second as {{ $labels.reason }}."
      - alert: HalbachWorkerBusy
        expr: rate(halbach_worker_busy_seconds_total[5m]) > 0.85
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Worker {{ $labels.worker }} of {{ $labels.instance }} is {{ $value | humanizePercentage }} busy."
      - alert: HalbachFlowTableFull
        expr: halbach_flow_table_flows / halbach_flow_table_capacity_flows > 0.9 or rate(halbach_flow_table_untracked_packets_total[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Worker {{ $labels.worker }} of {{ $labels.instance }} is short of room for flows. Raise node.flows."
      - alert: HalbachSwapRefused
        expr: increase(halbach_swaps_refused_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} forwards by old tables. 'halbach status' says why."
      - alert: HalbachBalancersDisagree
        expr: min by (job) (halbach_fingerprint) != max by (job) (halbach_fingerprint)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The balancers send new flows to different backends. Compare their 'halbach backends'."
      - alert: HalbachOutOfStep
        expr: halbach_etcd_connected == 0 or halbach_etcd_revision_refused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not follow the fleet's services in etcd. 'halbach status' says why."
