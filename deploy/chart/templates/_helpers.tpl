{{/* Files shared with the atoll program, moved to the release's namespace. Takes the root and then their names. */}}
{{- define "atoll.files" }}
{{- $ := first . }}
{{- range rest . }}
{{ $.Files.Get (print . ".yaml") | required (print "the chart lacks " .) | replace "namespace: atoll-system" (print "namespace: " (quote $.Release.Namespace)) }}
{{- end }}
{{- end }}

{{/* The image's name. Takes the values under image. */}}
{{- define "atoll.image" }}
{{- .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag }}{{ end }}
{{- end }}

{{/*
The Deployment of one process, as YAML. It is the agent's, which `atoll join` prints too, with these put in:
root, component, values (that component's), args, and a port if it serves one.
*/}}
{{- define "atoll.deployment" }}
{{- $image := .root.Values.image }}
{{- $deployment := .root.Files.Get "files/agent.yaml" | replace "atoll-agent" (print "atoll-" .component) | replace "component: agent" (print "component: " .component) | fromYaml }}
{{- $_ := set $deployment.spec "replicas" .values.replicas }}
{{- $pod := $deployment.spec.template.spec }}
{{- if ne .component "agent" }}
{{- $_ := set $deployment.metadata "namespace" .root.Release.Namespace }}
{{- $_ := unset $pod "tolerations" }}
{{- range $key, $value := pick .values "nodeSelector" "tolerations" "priorityClassName" }}
{{- if $value }}{{ $_ := set $pod $key $value }}{{ end }}
{{- end }}
{{- end }}
{{- range $key, $value := .values.affinity }}
{{- $_ := set $pod.affinity $key $value }}
{{- end }}
{{- with .values.podAnnotations }}
{{- $_ := set $deployment.spec.template.metadata "annotations" . }}
{{- end }}
{{- range $image.pullSecrets }}
{{- $_ := set $pod "imagePullSecrets" (append (default list $pod.imagePullSecrets) (dict "name" .)) }}
{{- end }}
{{- $args := append .args (print "--log-level=" .values.logLevel) }}
{{- with .values.admitNamespaces }}
{{- $args = append $args (print "--admit-namespaces=" (join "," .)) }}
{{- end }}
{{- if .values.gateway }}
{{- $args = append $args "--gateway" }}
{{- end }}
{{- if and (.root.Values.delivery).enabled (ne .component "gateway") }}
{{- $args = append $args "--delivery" }}
{{- end }}
{{- $container := first $pod.containers }}
{{- with .port }}
{{- $_ := set $container "ports" (append $container.ports .) }}
{{- end }}
{{- $_ := set $container "args" (concat $args (default list .values.extraArgs)) }}
{{- $_ := set $container "image" (include "atoll.image" $image) }}
{{- $_ := set $container "imagePullPolicy" $image.pullPolicy }}
{{- $_ := set $container "resources" (default dict .values.resources) }}
{{- toYaml $deployment }}
{{- end }}

{{/* A process on the hub: its Deployment, disruption budget and metrics Service. Takes what atoll.deployment takes. */}}
{{- define "atoll.process" }}
{{- $labels := dict "app.kubernetes.io/name" "atoll" "app.kubernetes.io/component" .component }}
{{- $metadata := dict "name" (print "atoll-" .component) "namespace" .root.Release.Namespace "labels" $labels }}
---
{{ include "atoll.deployment" . }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{ toJson $metadata }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ toJson $labels }}
---
apiVersion: v1
kind: Service
metadata: {{ toJson (ternary (merge (dict "name" (print $metadata.name "-metrics")) $metadata) $metadata (hasKey . "port")) }}
spec:
  clusterIP: None
  selector: {{ toJson $labels }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{- end }}
