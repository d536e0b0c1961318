{{- if (.Values.gateway).enabled }}
{{- include "atoll.files" (list . "generated/rbac/atoll-gateway" "files/gateway-account" "files/gateway-dial") }}
{{- $args := list "gateway" }}
{{- with .Values.gateway.address }}
{{- $args = append $args (print "--address=" .) }}
{{- end }}
{{- with .Values.gateway.addressCA }}
{{- $args = append $args (print "--address-ca=" .) }}
{{- end }}
{{- with .Values.gateway.e2bDomain }}
{{- $args = append $args (print "--e2b-domain=" .) }}
{{- end }}
{{- $port := dict "name" "http" "containerPort" 8090 }}
{{- include "atoll.process" (dict "root" . "component" "gateway" "values" .Values.gateway "args" $args "port" $port) }}
---
apiVersion: v1
kind: Service
metadata:
  name: atoll-gateway
  namespace: {{ quote .Release.Namespace }}
  annotations: {{ toJson .Values.gateway.service.annotations }}
spec:
  type: {{ .Values.gateway.service.type }}
  selector: {app.kubernetes.io/name: atoll, app.kubernetes.io/component: gateway}
  ports:
    - {name: http, port: 80, targetPort: http}
{{- end }}
