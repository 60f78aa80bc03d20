{{- $name := include "berth.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ $name }}, namespace: {{ .Release.Namespace }}}
{{- $read := include "berth.file" (list . "core/read-rights.yaml") }}
{{- if eq .Values.mode "shadow" }}
{{ $read | replace "name: berth-read}" "name: berth-read-shadow}" | replace "name: berth," "name: berth-shadow," }}
{{- else }}
{{ $read }}
{{- $leases := "berth-yunikorn" }}
{{- range .Values.extraSchedulerNames }}
{{- $leases = printf "%s, berth-%s" $leases . }}
{{- end }}
{{ include "berth.file" (list . "base/write-rights.yaml") | replace "berth-yunikorn" $leases }}
{{ include "berth.file" (list . "base/availability.yaml") }}
{{ include "berth.file" (list . "base/flow-schema.yaml") }}
{{- end }}
{{- if eq .Values.mode "volcano" }}
{{ include "berth.file" (list . "volcano/job-rights.yaml") }}
{{- end }}
