{{- include "atoll.files" (list . "generated/rbac/atoll-hub" "files/hub-account" "files/member-guard") }}
{{- $rights := dict }}
{{- range $extra := list "gateway" "delivery" }}
{{- if (index $.Values $extra | default dict).enabled }}
{{- $rights = merge $rights ($.Files.Get (print "files/" $extra "-rights.yaml") | fromYaml) }}
{{- end }}
{{- end }}
{{- range print (.Files.Get "generated/rbac/atoll-member.yaml") (.Files.Get "files/user-roles.yaml") (.Files.Get "files/pool-role.yaml") | splitList "---\n" | compact }}
{{- $role := fromYaml . }}
---
{{ set $role "rules" (concat $role.rules (default list (get $rights $role.metadata.name))) | toYaml }}
{{- end }}
{{- if (.Values.delivery).enabled }}
{{- include "atoll.files" (list . "generated/rbac/atoll-hub-delivery" "files/hub-delivery") }}
{{- end }}
{{- $args := list "hub" }}
{{- if .Values.ocm.enabled }}
{{- $args = concat $args (list "--ocm" (print "--ocm-grace-period=" .Values.ocm.gracePeriod)) }}
{{- end }}
{{- include "atoll.process" (dict "root" . "component" "hub" "values" .Values.hub "args" $args) }}
