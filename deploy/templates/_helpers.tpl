{{/* The name of the Deployment and its account. A shadow shares no object with a scheduler. */}}
{{- define "berth.name" -}}
berth{{ if eq .Values.mode "shadow" }}-shadow{{ end }}
{{- end }}

{{/* One of the files that the kustomizations apply, for this release's namespace. It takes (list $ PATH). */}}
{{- define "berth.file" -}}
{{- $root := first . }}
---
{{ $root.Files.Get (last .) | replace "berth-system" $root.Release.Namespace }}
{{- end }}
