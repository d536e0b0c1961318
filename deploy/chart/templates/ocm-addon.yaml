{{- if .Values.ocm.enabled }}
{{- range $key, $value := .Values.agent.podAnnotations }}
{{- if contains "{{" $value }}
{{- fail (print "agent.podAnnotations: Open Cluster Management would expand the double braces in " $key ": give it a value without them") }}
{{- end }}
{{- end }}
{{- include "atoll.files" (list . "generated/rbac/atoll-hub-ocm" "files/ocm-bindings") }}
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ClusterManagementAddOn
metadata:
  name: atoll
  annotations:
    addon.open-cluster-management.io/lifecycle: addon-manager
spec:
  addOnMeta:
    displayName: Atoll
    description: Keeps this cluster's share of Atoll's Pools
  supportedConfigs:
    - group: addon.open-cluster-management.io
      resource: addontemplates
      defaultConfig: {name: atoll}
    - group: addon.open-cluster-management.io
      resource: addondeploymentconfigs
  installStrategy:
    type: Placements
    placements:
      - {namespace: {{ quote .Release.Namespace }}, name: atoll-members}
      - {namespace: {{ quote .Release.Namespace }}, name: atoll}
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnTemplate
metadata:
  name: atoll
spec:
  addonName: atoll
  # No hubPermissions: they would be bound to a group that every cluster is in. The hub binds each agent by itself.
  registration:
    - type: KubeClient
  agentSpec:
    workload:
      manifests:
        {{- /* Removing the agent must leave the record of what runs, and the pods that it owns. */}}
        {{- range list "files/namespace" "generated/crds/work.atoll.dev_shares" "generated/crds/work.atoll.dev_ledgers" "generated/crds/atoll.dev_claims" }}
        {{- $orphan := dict "metadata" (dict "annotations" (dict "addon.open-cluster-management.io/deletion-orphan" "true")) }}
        - {{ merge ($.Files.Get (print . ".yaml") | fromYaml) $orphan | toJson }}
        {{- end }}
        {{- $gateway := ternary (list "generated/rbac/atoll-agent-gateway" "files/agent-gateway") list (not (empty .Values.agent.gateway)) }}
        {{- $delivery := ternary (list "generated/rbac/atoll-agent-delivery" "files/agent-delivery") list (not (empty (.Values.delivery).enabled)) }}
        {{- $nodeLeases := ternary (list "generated/rbac/atoll-agent-node-leases" "files/agent-node-leases") list (not (empty .Values.agent.nodeLeases)) }}
        {{- range concat (list "generated/rbac/atoll-agent" "files/agent-account" "files/user-roles") $gateway $delivery $nodeLeases }}
        {{- range $.Files.Get (print . ".yaml") | splitList "---\n" | compact }}
        - {{ fromYaml . | toJson }}
        {{- end }}
        {{- end }}
        - {{ include "atoll.deployment" (dict "root" . "component" "agent" "values" .Values.agent "args" (list "agent")) | fromYaml | toJson }}
{{- end }}
