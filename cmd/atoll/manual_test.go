package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/cli"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/manifest"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/plan"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/setup"
	"github.com/atoll-dev/atoll/deploy"
	"github.com/atoll-dev/atoll/e2e/fleet/fleettest"
)

var sample = regexp.MustCompile("(?ms)^```ya?ml\n(.*?)^```$|-f - <<'?EOF'?\n(.*?)^EOF$")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func read(path string) string { return string(must(os.ReadFile(path))) }

func TestEveryYAMLSampleApplies(t *testing.T) {
	config := fleettest.APIServer(t)
	must(0, must(setup.Connect(config)).InstallHub(t.Context(), setup.Extras{}))
	hub := must(client.New(config, client.Options{Scheme: deploy.Scheme()}))
	applied := 0
	for _, page := range slices.Concat(must(filepath.Glob("../../*.md")), must(filepath.Glob("../../docs/*.md"))) {
		text := read(page)
		for _, at := range sample.FindAllStringSubmatchIndex(text, -1) {
			start, end := max(at[2], at[4]), max(at[3], at[5])
			// The padding makes a mistake's line the page's own.
			padded := strings.Repeat("\n", strings.Count(text[:start], "\n")) + text[start:end]
			if !strings.Contains(padded, "apiVersion") {
				if _, err := yaml.YAMLToJSONStrict([]byte(padded)); err != nil {
					t.Errorf("%s: %v", page, err)
				}
				continue
			}
			docs, err := manifest.Read(page, strings.NewReader(padded))
			reader := plan.Reader{Hub: hub, Namespace: "default", Warn: func(string, ...any) {}}
			if _, poolErr := reader.Pools(t.Context(), docs); err != nil || poolErr != nil {
				t.Error(errors.Join(err, poolErr))
			}
			for _, doc := range docs {
				if err := apply(t.Context(), hub, &doc); err != nil {
					t.Error(doc.Mistake("", err.Error()))
				}
				applied++
			}
		}
	}
	if applied == 0 {
		t.Error("found no sample")
	}
}

// apply creates an object and deletes it again, since samples on different pages may share a name.
func apply(ctx context.Context, hub client.Client, doc *manifest.Document) error {
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(doc.JSON); err != nil {
		return err
	}
	if object.GetNamespace() == "" {
		object.SetNamespace("default")
	}
	err := errors.Join(installOCMKind(ctx, hub, object),
		client.IgnoreAlreadyExists(hub.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: object.GetNamespace()}})))
	if err != nil {
		return err
	}
	if err := hub.Create(ctx, object, client.FieldValidation(metav1.FieldValidationStrict)); err != nil || doc.Kind == "Namespace" {
		return err
	}
	return hub.Delete(ctx, object)
}

// installOCMKind installs the CRD of an Open Cluster Management object, from the module that go.mod names.
func installOCMKind(ctx context.Context, hub client.Client, object *unstructured.Unstructured) error {
	kind := object.GroupVersionKind()
	if _, err := hub.IsObjectNamespaced(object); !meta.IsNoMatchError(err) || !strings.HasSuffix(kind.Group, "open-cluster-management.io") {
		return err
	}
	module := must(exec.Command("go", "list", "-f", "{{.Module.Dir}}", "open-cluster-management.io/api/cluster/v1").Output())
	for _, path := range must(filepath.Glob(strings.TrimSpace(string(module)) + "/*/*/*_" + strings.ToLower(kind.Kind) + "s.crd.yaml")) {
		for _, crd := range must(deploy.Decode(deploy.Scheme(), []byte(read(path)))) {
			must(0, client.IgnoreAlreadyExists(hub.Create(ctx, crd)))
		}
	}
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		_, err := hub.IsObjectNamespaced(object)
		return err == nil, nil
	})
}

func TestEveryCommandIsListed(t *testing.T) {
	manual := read("../../docs/commands.md")
	for _, cmd := range cli.NewRoot().Commands() {
		if !regexp.MustCompile("`" + cmd.Name() + "[ `]").MatchString(manual) {
			t.Errorf("commands.md lacks %s", cmd.Name())
		}
	}
}
