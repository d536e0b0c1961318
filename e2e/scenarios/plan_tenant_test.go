package scenarios

import (
	"errors"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestATenantChecksAFileAndIsToldWhatWasNotChecked(t *testing.T) {
	e := h.Shared(t)
	viewer, author := e.Tenant("atoll-view"), e.Tenant("atoll-claim")
	file := strings.Replace(plannedPool, "IMAGE", h.Image(), 1)
	type checked struct {
		Exists     *bool  `json:"exists"`
		Desired    *int32 `json:"desired"`
		NotChecked []struct {
			Subject string `json:"subject"`
		} `json:"notChecked"`
	}
	check := func(user *h.Cluster, flags string, exists *bool, want ...string) {
		t.Helper()
		var results []checked
		startCommand(e, user, "atoll plan -f - -o json"+flags, file).exits(0).decode(&results)
		var subjects []string
		for _, gap := range results[0].NotChecked {
			subjects = append(subjects, gap.Subject)
		}
		e.Must(errors.Join(h.Equal(subjects, want), h.Equal(results[0].Exists, exists), h.Equal(results[0].Desired, nil)))
	}

	check(viewer, "", new(false), "rules", "placement")
	check(viewer, " -n default", nil, "rules", "existence", "placement")
	startCommand(e, viewer, "atoll plan -f -", file).exits(0, "checked but not planned", "no Pool of this name yet", "whether they would fit", "right to create Pools")
	startCommand(e, viewer, "atoll plan -f -", strings.Replace(file, "weight: 3", "weight: -3", 1)).exits(2, "stdin:10: spec.placement.preferences[0].weight")
	// A pipeline must not take a Pool that nobody has planned for one that fits.
	startCommand(e, viewer, "atoll plan -f - --check", file).exits(1, "checked but not planned", "--check")
	startCommand(e, viewer, "atoll plan -f - --without member-1", file).exits(1, "--without")

	e.CreatePool("planned", 0)
	e.Must(e.Hub.Create(e.Ctx, &rbacv1.RoleBinding{
		ObjectMeta: e.Meta("author"), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "atoll-pool-admin"},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: e.Namespace, Name: "atoll-claim"}},
	}))
	e.Eventually("the author's right to create Pools", func() error {
		_, err := e.Kubectl(author, "", "auth", "can-i", "create", "pools.atoll.dev")
		return err
	})
	check(author, "", new(true), "placement")
	startCommand(e, author, "atoll plan -f -", strings.Replace(file, "replicas: 7", "buffer: {min: 1}", 1)).exits(2, "stdin:5: spec.maxReplicas")
}
