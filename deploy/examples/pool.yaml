# Twelve warm pods, spread evenly over every member.
apiVersion: atoll.dev/v1alpha1
kind: Pool
metadata:
  name: sandboxes
spec:
  replicas: 12
  access: {exec: true, logs: true}
  template:
    spec:
      containers:
        - name: main
          image: busybox:1.37
          command: [sh, -c, "trap exit TERM; sleep infinity & wait"]
          resources:
            requests: {cpu: 100m, memory: 64Mi}
