{{- $admission := .Values.admission }}
{{- if ne .Values.mode "shadow" }}

{{- $userInfo := include "berth.file" (list . "base/user-info-policy.yaml") }}
{{- range $key := list "externalUsers" "externalGroups" }}
{{- range get $admission $key }}{{ $_ := mustRegexMatch . "" }}{{ end }}
{{- $field := printf "name: %s\n      expression: " $key }}
{{- $patterns := get $admission $key | join "," | printf "r'%s'" | toJson }}
{{- $userInfo = replace (print $field "r''") (print $field $patterns) $userInfo }}
{{- end }}
{{ $userInfo }}

{{- if ternary $admission.validate (eq .Values.mode "volcano") (kindIs "bool" $admission.validate) }}
{{ include "berth.file" (list . "volcano/job-policy.yaml") }}
{{ include "berth.file" (list . "volcano/queue-policy.yaml") }}
{{- end }}

{{- if $admission.mutate }}
{{- $policies := include "berth.file" (list . "admission/scheduler-name.yaml") }}
{{- $policies = print $policies (include "berth.file" (list . "admission/stamp-user.yaml")) }}
{{- $names := concat (list .Values.mode "berth") .Values.extraSchedulerNames | uniq }}
{{- $policies = replace "\"['berth']\"" (toJson (toJson $names)) $policies }}
{{- if kindIs "map" $admission.namespaceSelector }}
{{- $policies = replace "{matchLabels: {berth/schedule: \"true\"}}" (toJson $admission.namespaceSelector) $policies }}
{{- end }}
{{- if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" }}
{{- $policies = replace "admissionregistration.k8s.io/v1beta1" "admissionregistration.k8s.io/v1" $policies }}
{{- else if not (.Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy") }}
{{- fail "admission.mutate needs the MutatingAdmissionPolicy API, which this cluster does not serve: see docs/install.md" }}
{{- end }}
{{ $policies }}
{{- end }}

{{- else if or $admission.mutate $admission.validate }}
{{- fail "a shadow changes nothing, so it takes neither admission.mutate nor admission.validate" }}
{{- end }}
