package revision

import (
	"fmt"
	"testing"
)

func TestEachObjectThatATemplateNamesIsADependencyOnce(t *testing.T) {
	layout := layoutOf(t, parse(t, `
template:
  spec:
    serviceAccountName: runner
    imagePullSecrets: [{name: pull}]
    volumes:
      - {name: a, configMap: {name: mounted}}
      - {name: b, secret: {secretName: mounted}}
      - {name: c, projected: {sources: [{secret: {name: projected}}, {configMap: {name: kube-root-ca.crt}}]}}
    initContainers:
      - {name: init, image: i, envFrom: [{configMapRef: {name: whole}}, {secretRef: {name: pull}}]}
    containers:
      - {name: main, image: i, env: [{name: A, value: a}, {name: B, valueFrom: {secretKeyRef: {name: key, key: k}}}]}`))
	const want = "[ServiceAccount runner Secret pull ConfigMap mounted Secret mounted Secret projected ConfigMap whole Secret key]"
	if got := fmt.Sprint(layout.Dependencies); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
