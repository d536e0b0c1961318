package plan

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/manifest"
)

// readOnly is a hub that refuses every dry run.
type readOnly struct{ client.Client }

func (readOnly) Create(context.Context, client.Object, ...client.CreateOption) error {
	return apierrors.NewForbidden(schema.GroupResource{Resource: "pools"}, "", errors.New("the user may only read"))
}

func checkWithoutTheHub(t *testing.T, text string) error {
	t.Helper()
	docs, err := manifest.Read("file", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	reader := Reader{Hub: readOnly{}, Namespace: "ci", Warn: t.Logf}
	pools, err := reader.Pools(t.Context(), docs)
	for _, pool := range pools {
		if gaps := reader.NotChecked(pool); len(gaps) != 1 || gaps[0].Subject != Rules {
			t.Errorf("the gaps of %s are %v, want only the rules", pool.Name, gaps)
		}
	}
	return err
}

func TestEveryExamplePassesWithoutADryRun(t *testing.T) {
	paths, _ := filepath.Glob("../../../../deploy/examples/*.yaml")
	if len(paths) == 0 {
		t.Fatal("found no example")
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err == nil {
			err = checkWithoutTheHub(t, string(text))
		}
		if err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestABadValueIsFoundWithoutADryRun(t *testing.T) {
	const head = "apiVersion: atoll.dev/v1alpha1\nkind: Pool\nmetadata: {name: p}\nspec:\n  template: {spec: {containers: [{name: main, image: busybox}]}}\n  "
	for field, want := range map[string]string{
		"replicas: -1":     "file:6: spec.replicas: should be greater than or equal to 0",
		"recycle: Restart": "file:6: spec.recycle: should be one of [Delete Reuse]",
		"placement: {preferences: [{weight: -3}]}": "file:6: spec.placement.preferences[0].weight: should be greater than or equal to 0",
		"replicas: seven":                          "file:6: spec.replicas: must be of type int32, not string",
		"recovery: {timeout: 1d}":                  `unknown unit "d"`,
	} {
		if err := checkWithoutTheHub(t, head+field); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", field, err, want)
		}
	}
	if err := checkWithoutTheHub(t, strings.Replace(head, "name: p", "name: My Pool", 1)); err == nil || !strings.HasPrefix(err.Error(), "file:3: metadata.name: ") {
		t.Errorf("a name with a space gives %v", err)
	}
	for _, field := range []string{"replicas:", "rollout: {maxSurge: 2, maxUnavailable: 10%}", "keepFinished: 1500ms"} {
		if err := checkWithoutTheHub(t, head+field); err != nil {
			t.Errorf("%s gives %v", field, err)
		}
	}
}
