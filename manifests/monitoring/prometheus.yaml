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
        # Route these three by `team`, which needs the chart's metrics.teamLabel.
        - alert: LastcallDeploysLoseTraffic
          expr: sum by (team) (increase(lastcall_traffic_lost_seconds_total[1h])) > 1
          labels: {severity: warning}
          annotations:
            summary: Deploys lost {{ $value | printf "%.1f" }} s of traffic in the last hour.
            description: "`kubectl get resiliencedrills -A` names the workloads and the causes."
        - alert: LastcallDeploysLoseJobs
          expr: sum by (team) (increase(lastcall_jobs_lost_total[1h])) > 0
          labels: {severity: warning}
          annotations:
            summary: Deploys lost {{ $value | printf "%.0f" }} jobs in the last hour.
            description: "`kubectl get resiliencedrills -A` names the workloads and the causes."
        - alert: LastcallDeploysGoUnjudged
          expr: >-
            sum by (team) (increase(lastcall_deploys_total{verdict="inconclusive"}[1d]))
            > sum by (team) (increase(lastcall_deploys_total[1d])) / 2 > 2
          labels: {severity: info}
          annotations:
            summary: Most measured deploys got no verdict, so the figures of loss are too low.
        - alert: LastcallNotReadyToMeasure
          expr: max(lastcall_rehearsed_workloads{state="failed"}) > 0
          for: 30m
          labels: {severity: info}
          annotations:
            summary: "`kubectl get events -A --field-selector reason=NotReadyToMeasure` says why."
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
