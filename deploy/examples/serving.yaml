# A model server whose groups are scheduled whole, and reached only while they can serve.
apiVersion: atoll.dev/v1alpha1
kind: Pool
metadata:
  name: model
spec:
  replicas: 2
  gang: {scheduler: Volcano, queue: default}
  deliver: [{kind: Service, name: model}]
  recovery: {policy: RoleRecreate}
  rollout: {maxUnavailable: 0, maxSurge: 1}
  roles:
    - name: decode
      instances: 2
      minAvailable: 1
      workers: 1
      template:
        metadata:
          annotations:
            cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
            karpenter.sh/do-not-disrupt: "true"
        spec:
          containers:
            - name: main
              image: busybox:1.37
              command: [sh, -c, "trap exit TERM; hostname >/tmp/index.html; httpd -f -p 8000 -h /tmp & wait"]
              readinessProbe: {httpGet: {port: 8000}, periodSeconds: 1}
              resources:
                requests: {cpu: 100m, memory: 64Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: model
  labels: {atoll.dev/deliver: "true"}
spec:
  selector:
    atoll.dev/pool: model
    atoll.dev/entry: "true"
    atoll.dev/available: "true"
  ports: [{port: 8000}]
