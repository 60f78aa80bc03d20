apiVersion: v1
kind: ConfigMap
metadata: {name: volcano-scheduler-configmap, namespace: volcano-system}
data:
  volcano-scheduler.conf: |
    actions: enqueue, allocate, backfill
    tiers:
      - plugins:
          - name: priority
          - name: gang
          - name: sla
            arguments: {sla-waiting-time: 1h}
      - plugins:
          - name: predicates
          - name: proportion
          - name: nodeorder
