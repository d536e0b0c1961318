{{- include "atoll.files" (list . "generated/rbac/atoll-hub" "generated/rbac/atoll-member" "files/hub-account" "files/member-guard") }}
{{- $rights := ternary (.Files.Get "files/gateway-rights.yaml" | fromYaml) dict (not (empty (.Values.gateway).enabled)) }}
{{- range print (.Files.Get "files/user-roles.yaml") (.Files.Get "files/pool-role.yaml") | splitList "---\n" | compact }}
{{- $role := fromYaml . }}
---
{{ set $role "rules" (concat $role.rules (default list (get $rights $role.metadata.name))) | toYaml }}
{{- end }}
{{- $args := list "hub" }}
{{- if .Values.ocm.enabled }}
{{- $args = concat $args (list "--ocm" (print "--ocm-grace-period=" .Values.ocm.gracePeriod)) }}
{{- end }}
{{- include "atoll.process" (dict "root" . "component" "hub" "values" .Values.hub "args" $args) }}
