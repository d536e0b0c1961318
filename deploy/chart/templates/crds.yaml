{{- if .Capabilities.APIVersions.Has "work.atoll.dev/v1alpha1/Share" }}
{{- fail "this cluster is a member, and cannot also be a hub since both would serve the same Claims: install the chart on another cluster" }}
{{- end }}
{{- /* These are templates so that upgrades reach them. Uninstalling keeps them, and with them every Pool. */}}
{{- range list "atoll.dev_pools" "atoll.dev_claims" "atoll.dev_members" "work.atoll.dev_poolshards" "work.atoll.dev_claimroutes" "work.atoll.dev_memberreports" "work.atoll.dev_accesspoints" }}
{{- $crd := $.Files.Get (print "generated/crds/" . ".yaml") | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
---
{{ toYaml $crd }}
{{- end }}
