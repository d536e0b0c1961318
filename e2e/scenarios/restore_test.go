package scenarios

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

// After a restore, every object is older than the hub and the agents remember it, and nothing restarts them.
func TestRealFleetGoesOnAfterTheHubsEtcdIsRestored(t *testing.T) {
	e := h.Exclusive(t)
	local, m := e.Local(), e.Members[0]
	e.CreatePool("old", 3, h.On(m))
	e.WaitPoolReady("old")
	held := e.Bind(e.Hub, "old", "old", 1)
	e.Must(local.Backup(e.Ctx, e.Hub.Name))

	e.CreatePool("new", 2, h.On(m))
	e.WaitPoolReady("new")
	e.Bind(m, "local", "new", 1)
	// These writes put the versions further ahead than the restored hub will get by itself.
	for i := range 500 {
		h.Edit(e, e.Hub, &corev1.ServiceAccount{ObjectMeta: e.Meta("default")}, func(s *corev1.ServiceAccount) {
			s.Labels = map[string]string{"write": fmt.Sprint(i)}
		})
	}
	e.EditPool("old", sized(4))
	e.WaitPoolReady("old")
	waitRenewal(e, m)
	e.Must(local.Restore(e.Ctx, e.Hub.Name))

	waitRenewal(e, m)
	e.WaitSpread("old", 3)
	e.Eventually("the newer Pool to be an orphan", func() error {
		orphans := e.GetMember(m).Status.Orphans
		if len(orphans) != 1 {
			return fmt.Errorf("the orphans are %v", orphans)
		}
		return h.Equal(orphans[0], atoll.Orphan{Namespace: e.Namespace, Pool: "new", UID: orphans[0].UID, Replicas: 2, Claimed: 1})
	})
	e.Bind(e.Hub, "after", "old", 2)
	e.Must(h.Equal(e.WaitStanding(e.Hub, "old", h.Whole(1, 0)).Status.Replicas, held.Status.Replicas))
	e.Must(e.Stands(m, "local", h.Whole(1, 0))())

	e.Release(m, "local")
	_, err := e.Atoll(e.Hub, "orphans", "delete", m.Name, e.Namespace+"/new", "--force")
	e.Must(err)
	waitNothingLeft(e, "new")
}

func waitRenewal(e *h.Env, m *h.Cluster) {
	e.T.Helper()
	before := agentLease(e, m).ResourceVersion
	e.Eventually("the agent to renew its Lease", func() error { return h.Equal(agentLease(e, m).ResourceVersion == before, false) })
}
