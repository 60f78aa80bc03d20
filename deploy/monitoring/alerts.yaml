# Prometheus rules. They expect each series to have the label namespace, as those of a ServiceMonitor do.
groups:
  - name: berth
    rules:
      - alert: BerthHasNoLeader
        expr: absent(berth_leader{namespace="berth-system"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No instance of Berth is scheduling, so new pods wait.
          description: Look at the log of each replica, and at the Leases berth-* in kube-system.
      - alert: BerthHasSeveralLeaders
        expr: sum(berth_leader{namespace="berth-system"}) > 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: More than one instance of Berth is scheduling.
          description: One of them may have --no-lease, or another --lease-namespace.
      - alert: BerthConfigurationRefused
        expr: min(berth_config_valid{namespace="berth-system"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The latest edit of a configuration is invalid, and is not in force.
          description: The event InvalidConfig names the fault, as does berth check.
      - alert: BerthBindsRefused
        expr: sum(rate(berth_binds_total{namespace="berth-system", result="refused"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The API server keeps refusing Berth's binds.
          description: The pods that wait as SchedulerError have the cause. It is often an admission webhook.
      - alert: BerthPodsCannotBeServed
        expr: sum by (reason) (berth_waiting_pods{namespace="berth-system", reason=~"Unsupported|QueueUnusable"}) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Pods wait as {{ $labels.reason }}, which more room would not mend.
          description: berth explain --live POD says what to change.
