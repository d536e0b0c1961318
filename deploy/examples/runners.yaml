# Runners that take one job each, mark themselves busy and exit. Apply runner-rights.yaml on each member first.
apiVersion: atoll.dev/v1alpha1
kind: Pool
metadata:
  name: ci
spec:
  replicas: 0
  maxReplicas: 30
  buffer: {min: 2}
  schedules: # the first that is active applies
    - name: office-hours
      start: "0 8 * * 1-5"
      duration: 10h
      timeZone: Europe/Berlin
      buffer: {min: 4}
  keepFinished: 10m
  access: {logs: true}
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: runner
      containers:
        - name: runner
          image: curlimages/curl:8.11.1
          # Put your runner's own commands in place of the two that sleep: one waits for a job, and the other runs it.
          command: [sh, -ec, "sleep 60; sh /runner/mark-busy; sleep 30"]
          volumeMounts: [{name: runner, mountPath: /runner}]
          resources:
            requests: {cpu: 100m, memory: 64Mi}
      volumes: [{name: runner, configMap: {name: runner}}]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: runner
  labels: {atoll.dev/deliver: "true"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: runner
  labels: {atoll.dev/deliver: "true"}
data:
  mark-busy: |
    account=/var/run/secrets/kubernetes.io/serviceaccount
    echo "Authorization: Bearer $(cat $account/token)" | curl --fail --silent --show-error --output /dev/null \
      --cacert $account/ca.crt --header @- --header 'Content-Type: application/json-patch+json' --request PATCH \
      "https://kubernetes.default.svc/api/v1/namespaces/$(cat $account/namespace)/pods/$HOSTNAME" --data '[
        {"op": "test", "path": "/metadata/deletionTimestamp", "value": null},
        {"op": "test", "path": "/metadata/labels/atoll.dev~1claim-uid", "value": null},
        {"op": "add", "path": "/metadata/labels/atoll.dev~1busy", "value": "true"}]'
