# For the Prometheus Operator. A plain Prometheus takes `spec.groups` below as a rule file.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: lastcall
  namespace: lastcall-system
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: lastcall}
  podMetricsEndpoints:
    - port: metrics
      honorLabels: true  # `namespace` is the workload's, where a series has one
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: lastcall
  namespace: lastcall-system
spec:
  groups:
    - name: lastcall
      rules:
        - alert: LastcallHasNoLeader
          expr: absent(lastcall_leader == 1)
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: No replica of lastcall holds the Lease, so findings are going stale.
        - alert: LastcallCannotWatch
          expr: min by (kind) (lastcall_watch_up) == 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: lastcall cannot follow {{ $labels.kind }} objects.
        - alert: LastcallKeepsFailing
          expr: sum by (step) (increase(lastcall_failures_total[10m])) > 5
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: lastcall's step "{{ $labels.step }}" keeps failing; its log says why.
        - alert: LastcallDrillFailed
          expr: sum(increase(lastcall_drills_finished_total{target="workload",verdict="fail"}[1h])) > 0
          labels: {severity: warning}
          annotations:
            summary: A workload failed its drill; see `kubectl get resiliencedrills -A`.
        - alert: LastcallFoundErrors
          expr: sum by (rule) (lastcall_findings{severity="error"}) > 0
          for: 1h
          labels: {severity: info}
          annotations:
            summary: "{{ $value }} findings of {{ $labels.rule }}; see `lastcall audit --cluster -A`."
        # These two need the chart's metrics.byWorkload. Route them by `namespace`.
        - alert: LastcallWorkloadStopsBadly
          expr: max by (namespace, workload, cause) (lastcall_workload_faulty_stops) > 0
          labels: {severity: warning}
          annotations:
            summary: "Pods of {{ $labels.workload }} showed {{ $labels.cause }} as they stopped."
            description: "`lastcall audit --cluster -n {{ $labels.namespace }}` gives the fix."
        - alert: LastcallWorkloadFailedItsDrill
          expr: max by (namespace, workload) (lastcall_workload_drill_failed) == 1
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.workload }} failed its last drill."
            description: "`lastcall audit --cluster -n {{ $labels.namespace }}` gives the fix."
        - alert: LastcallDrillsStillFrozen
          expr: max(lastcall_drills_frozen) == 1
          for: 7d
          labels: {severity: info}
          annotations:
            summary: Drills have been frozen for a week.
