{{- /* The Deployment of the kustomizations, with the mode's flags and the values laid over it. */}}
{{- $name := include "berth.name" . }}
{{- $mode := .Values.mode }}
{{- if and (eq $mode "shadow") (eq .Release.Namespace "berth-system") }}
{{- fail "a shadow needs a namespace of its own, such as berth-shadow" }}
{{- end }}
{{- $objects := .Files.Get "core/deployment.yaml" | splitList "\n---\n" }}
{{- $deployment := first $objects | fromYaml }}
{{- $service := last $objects | fromYaml }}
{{- $template := $deployment.spec.template }}
{{- $container := first $template.spec.containers }}

{{- $flagsByMode := dict
  "berth" (list "--no-job-controller" "--scheduler-name=berth")
  "volcano" (list "--scheduler-name=berth" "--scheduler-name=volcano" "--queues=volcano")
  "yunikorn" (list "--no-job-controller" "--scheduler-name=berth" "--scheduler-name=yunikorn" "--queues=yunikorn")
  "shadow" (list "--shadow" "--scheduler-name=volcano" "--scheduler-name=yunikorn")
}}
{{- $args := concat $container.args (get $flagsByMode $mode) }}
{{- range .Values.extraSchedulerNames }}
{{- $args = append $args (print "--scheduler-name=" .) }}
{{- end }}

{{- /* Berth watches its settings only in berth-system. Elsewhere they reach it as a file. */}}
{{- if and .Values.settings (ne .Release.Namespace "berth-system") }}
{{- $args = append $args "--settings=/etc/berth/settings.yaml" }}
{{- $_ := set $container "volumeMounts" (list (dict "name" "settings" "mountPath" "/etc/berth" "readOnly" true)) }}
{{- $_ := set $template.spec "volumes" (list (dict "name" "settings" "configMap" (dict "name" "berth-settings"))) }}
{{- end }}

{{- $_ := set $container "args" (concat $args .Values.extraArgs) }}
{{- $_ := set $container "image" (printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion)) }}
{{- $_ := set $container "resources" .Values.resources }}
{{- $_ := set $template.metadata "annotations" (merge (deepCopy .Values.podAnnotations) $template.metadata.annotations) }}
{{- $_ := set $template.spec "serviceAccountName" $name }}
{{- $_ := set $template.spec "nodeSelector" .Values.nodeSelector }}
{{- with .Values.tolerations }}
{{- $_ := set $template.spec "tolerations" . }}
{{- end }}
{{- range .Values.image.pullSecrets }}
{{- $_ := set $template.spec "imagePullSecrets" (append ($template.spec.imagePullSecrets | default list) (dict "name" .)) }}
{{- end }}
{{- if eq $mode "shadow" }}
{{- $_ := set $deployment.spec "replicas" 1 }}
{{- else }}
{{- $_ := set $template.spec "priorityClassName" "system-cluster-critical" }}
{{- end }}
{{- if not (kindIs "invalid" .Values.replicas) }}
{{- $_ := set $deployment.spec "replicas" .Values.replicas }}
{{- end }}

{{- range list $deployment $service }}
{{- $_ := set .metadata "name" (print .metadata.name (trimPrefix "berth" $name)) }}
{{- $_ := set .metadata "namespace" $.Release.Namespace }}
---
{{ toYaml . }}
{{- end }}
