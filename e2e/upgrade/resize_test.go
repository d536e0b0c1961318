//go:build upgrade

package upgrade

import (
	"errors"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

// holdGroup has the release store a claimed group. The function that it returns adds an instance, and requires that no pod is replaced.
func holdGroup(e *h.Checked, m *h.Cluster) (resize func(*h.Checked)) {
	e.CreatePool("resized", 1, h.On(m), func(s *atoll.PoolSpec) {
		s.Roles = []atoll.Role{{Name: "decode", Workers: 1, Template: *h.Template()}, {Name: "prefill", Template: *h.Template()}}
	})
	before := e.Bind(e.Hub, "resized", "resized", 1).Status.Replicas[0].Pods
	return func(e *h.Checked) {
		e.EditPool("resized", func(s *atoll.PoolSpec) { s.Roles[0].Instances = new(int32(2)) })
		after := e.WaitClaim(e.Hub, "resized", "to show five pods", func(c *atoll.Claim) error {
			return errors.Join(h.Equal(h.StandingOf(c), h.Whole(1, 0)), h.Equal(len(c.Status.Replicas[0].Pods), 5))
		}).Status.Replicas[0].Pods
		e.Must(h.Equal([]atoll.BoundPod{after[0], after[1], after[4]}, before))
	}
}
