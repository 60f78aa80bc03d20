{{- $monitoring := .Values.monitoring }}
{{- $metadata := dict "name" (include "berth.name" .) "namespace" .Release.Namespace "labels" $monitoring.labels }}
{{- if $monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ toJson $metadata }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: berth}
  endpoints:
    - port: metrics
{{- end }}
{{- if $monitoring.alerts }}
{{- if eq .Values.mode "shadow" }}
{{- fail "monitoring.alerts is for a scheduler, and a shadow schedules nothing" }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ toJson $metadata }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | replace "berth-system" .Release.Namespace | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: berth-dashboard
  namespace: {{ .Release.Namespace }}
  labels: {{ merge (deepCopy $monitoring.labels) (dict "grafana_dashboard" "1") | toJson }}
data:
  berth.json: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}
