# Every field of roles. A replica is 5 pods on one member: two engines, each an entry pod and a worker, and a gateway.
apiVersion: atoll.dev/v1alpha1
kind: Pool
metadata:
  name: inference
spec:
  replicas: 2
  recovery:
    policy: RoleRecreate
  roles:
    - name: engine
      instances: 2
      minAvailable: 1
      workers: 1
      template:
        spec:
          containers: [{name: entry, image: "busybox:1.37", command: [sh, -c, "trap exit TERM; sleep infinity & wait"]}]
      workerTemplate:
        spec:
          containers: [{name: worker, image: "busybox:1.37", command: [sh, -c, "trap exit TERM; sleep infinity & wait"]}]
    - name: gateway
      startsAfter: [engine]
      template:
        spec:
          containers: [{name: gateway, image: "busybox:1.37", command: [sh, -c, "trap exit TERM; sleep infinity & wait"]}]
  overrides:
    - role: engine
      selector: {matchLabels: {site: cloud}}
      patch:
        spec:
          nodeSelector: {accelerator: gpu}
