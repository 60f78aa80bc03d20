{{- if .Values.definitions }}
{{- range .Files.Get "definitions.yaml" | splitList "\n---\n" }}
{{- $definition := fromYaml . }}
{{- $_ := set $definition.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ toYaml $definition }}
{{- end }}
{{- end }}
