{{- if .Values.settings }}
apiVersion: v1
kind: ConfigMap
metadata: {name: berth-settings, namespace: {{ .Release.Namespace }}}
data:
  settings.yaml: {{ toYaml .Values.settings | toJson }}
{{- end }}
