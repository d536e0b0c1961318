package scenarios

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"

	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

const kustomization = `
resources: [pools.yaml]
components: [atoll]
configMapGenerator: [{name: settings, literals: [A=1], options: {labels: {atoll.dev/deliver: "true"}}}]
images: [{name: server, newName: busybox, newTag: "1.37"}]
replicas: [{name: single, count: 2}]
patches:
  - patch: |
      {apiVersion: atoll.dev/v1alpha1, kind: Pool, metadata: {name: single}, spec: {template: {spec: {containers: [{name: main, env: [{name: B, value: b}]}]}}}}
  - patch: |
      apiVersion: atoll.dev/v1alpha1
      kind: Pool
      metadata: {name: group}
      spec: {roles: [{name: decode, workerTemplate: {spec: {containers: [{name: main, env: [{name: B, value: b}]}]}}}]}
`

const kustomizedPools = `
apiVersion: atoll.dev/v1alpha1
kind: Pool
metadata: {name: single}
spec:
  template: {spec: {containers: [{name: main, image: server, envFrom: [{configMapRef: {name: settings}}]}, {name: side, image: server}]}}
---
apiVersion: atoll.dev/v1alpha1
kind: Pool
metadata: {name: group}
spec:
  roles:
    - name: decode
      workers: 1
      template: {spec: {containers: [{name: main, image: server}]}}
      workerTemplate: {spec: {containers: [{name: main, image: server, envFrom: [{configMapRef: {name: settings}}]}, {name: side, image: server}]}}
    - {name: router, template: {spec: {containers: [{name: main, image: server}]}}}
`

func TestKustomizeWorksOnAPoolAsOnADeployment(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	dir := t.TempDir()
	e.Must(errors.Join(
		os.CopyFS(filepath.Join(dir, "atoll"), os.DirFS("../../deploy/gitops/kustomize")),
		os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o600), os.WriteFile(filepath.Join(dir, "pools.yaml"), []byte(kustomizedPools), 0o600),
	))
	runCommand(e, e.Hub, "kubectl apply -n $NS -k "+dir, 0)
	for pool, want := range map[string][2]int{"single": {2, 2}, "group": {3, 1}} {
		e.WaitPoolReady(pool)
		var got [2]int
		for _, m := range e.Members {
			for _, pod := range e.ReadyPods(m, pool) {
				main := pod.Spec.Containers[0]
				e.Must(h.Equal(main.Image, "busybox:1.37"))
				if got[0]++; len(pod.Spec.Containers) == 2 {
					got[1]++
					e.Must(errors.Join(h.Equal(main.Env[len(main.Env)-1].Name, "B"), m.Get(e.Ctx, e.Key(main.EnvFrom[0].ConfigMapRef.Name), &corev1.ConfigMap{})))
				}
			}
		}
		e.Must(h.Equal(got, want))
	}
}
