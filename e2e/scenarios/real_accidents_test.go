package scenarios

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestRealShareDeletedWithOrphansIsListed(t *testing.T) {
	e := h.Exclusive(t)
	m := e.Members[0]
	e.CreatePool("web", 2, h.On(m), groupOf(atoll.RecoveryNone, plainRole("main", 0)))
	e.WaitPoolReady("web")
	holdOn(e, m, "web", 1)
	history := recordPool(e, "web")
	// The garbage collector learns of a new CRD within 30 s, and the deletion waits for that.
	e.Must(m.DeleteAllOf(e.Ctx, &work.Share{}, client.InNamespace(e.Namespace), client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	e.Eventually("the pods to be listed", func() error {
		orphans := e.GetMember(m).Status.Orphans
		if len(orphans) != 1 {
			return fmt.Errorf("the orphans are %v", orphans)
		}
		return h.Equal(orphans[0], atoll.Orphan{Namespace: e.Namespace, Pool: "web", UID: orphans[0].UID, Replicas: 2, Claimed: 1})
	})
	e.WaitSpread("web", 4)
	expectTurnover(e, history, 2, 0)

	_, err := e.Atoll(e.Hub, "orphans", "delete", m.Name, e.Namespace+"/web", "--force")
	e.Must(err)
	e.WaitSpread("web", 2)
	var pages work.LedgerList
	var services corev1.ServiceList
	e.Must(errors.Join(m.List(e.Ctx, &pages, client.InNamespace(e.Namespace)), m.List(e.Ctx, &services, client.InNamespace(e.Namespace))))
	e.Must(h.Equal([]int{len(pages.Items), len(services.Items)}, []int{1, 2}))
	e.Eventually("the Member to list no orphan", func() error { return h.Equal(e.GetMember(m).Status.Orphans, nil) })
}

func TestRealMemberDeletedInTheForegroundIsDrained(t *testing.T) {
	e := h.Exclusive(t)
	f, m := e.Local(), e.Members[2]
	e.CreatePool("web", 6)
	e.WaitSpread("web", 2, 2, 2)
	claim := holdOn(e, m, "web", 1)
	member, namespace := e.GetMember(m), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: m.Name}}
	e.Must(e.Hub.Delete(e.Ctx, member, client.PropagationPolicy(metav1.DeletePropagationForeground)))
	e.Eventually("the garbage collector to be done with the Member", func() error { return h.Equal(e.GetMember(m).Finalizers, []string{atoll.Finalizer}) })
	e.WaitSpread("web", h.Any, h.Any, 1)
	waitRenewal(e, m)
	e.Must(e.Hub.Get(e.Ctx, client.ObjectKeyFromObject(namespace), namespace))
	e.Must(errors.Join(h.Equal(namespace.DeletionTimestamp, nil), e.Stands(e.Hub, claim.Name, h.Whole(1, 0))()))

	e.Release(e.Hub, claim.Name)
	e.WaitGone(e.Hub, member)
	e.WaitSpread("web", 3, 3, 0)
	e.WaitGone(e.Hub, namespace)
	start := e.Break(h.Stopped, m)
	e.Must(f.Install(e.Ctx, m.Name))
	start()
}

func TestRealSecondClusterIsRefusedUntilTheFirstIsSilent(t *testing.T) {
	e := h.Exclusive(t)
	f, first, second := e.Local(), e.Members[0], e.Members[1]
	e.CreatePool("web", 1, h.On(first))
	held := e.Bind(e.Hub, "web", "web", 1)
	e.Break(h.Stopped, second)
	// Whichever cluster holds the Lease in the end, the member's own agent need not wait for it to fall silent.
	t.Cleanup(func() { e.Must(errors.Join(f.Stop(e.Ctx, second.Name), e.Hub.Delete(e.Ctx, agentLease(e, first)))) })
	e.Must(f.Start(e.Ctx, second.Name, "--member="+first.Name, "--hub-kubeconfig="+f.AgentHubKubeconfig(first.Name)))

	e.Eventually("the second cluster to be named", func() error {
		out, err := e.Atoll(e.Hub, "status", "-n", e.Namespace)
		return errors.Join(err, mentionsAll(out, atoll.ReasonSecondCluster, second.Name+"-node-"))
	})
	out, _ := e.Atoll(e.Hub, "doctor")
	e.Must(h.Equal(strings.Contains(out, "a second cluster tries to report as"), true))
	e.Must(errors.Join(e.Spread("web", 1, 0), h.Equal(e.WaitStanding(e.Hub, "web", h.Whole(1, 0)).Status.Replicas, held.Status.Replicas)))

	e.Must(f.Stop(e.Ctx, first.Name))
	defer func() {
		e.Release(e.Hub, "web")
		e.Must(e.Hub.Delete(e.Ctx, e.GetPool("web")))
		e.WaitSpread("web", h.Any, 0)
		e.Must(first.DeleteAllOf(e.Ctx, &work.Share{}, client.InNamespace(e.Namespace)))
		e.Eventually("the PoolShard to go", func() error { return h.Equal(len(e.Shards("web")), 0) })
		e.Must(f.Start(e.Ctx, first.Name))
	}()
	e.WaitSpread("web", 1, 1)
	e.WaitStanding(e.Hub, "web", h.Whole(1, 1))
	e.Must(h.Equal(meta.FindStatusCondition(e.GetMember(first).Status.Conditions, atoll.ConditionUnique), nil))
}

// loseHub takes the scenario's objects off the hub without a word to the members, as if the hub had been replaced.
func loseHub(e *h.Env, pools ...string) {
	e.T.Helper()
	defer e.Break(h.Stopped, e.Hub)()
	for _, pool := range pools {
		for _, shard := range e.Shards(pool) {
			forget(e, &shard)
		}
		forget(e, e.GetPool(pool))
	}
	e.Must(e.Hub.DeleteAllOf(e.Ctx, &atoll.Claim{}, client.InNamespace(e.Namespace)))
	for _, m := range e.Members {
		e.Must(e.Hub.DeleteAllOf(e.Ctx, &work.ClaimRoute{}, client.InNamespace(m.Name)))
	}
}

func forget(e *h.Env, obj client.Object) {
	e.T.Helper()
	e.Must(e.Hub.Patch(e.Ctx, obj, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))
	e.Must(e.Hub.Delete(e.Ctx, obj))
}

func TestRealRestoreKeepsEveryHeldPodWithItsClaim(t *testing.T) {
	e := h.Exclusive(t)
	e.Need(h.Stopped)
	for _, pool := range []string{"by-tool", "by-file"} {
		e.CreatePool(pool, 6)
		e.WaitPoolReady(pool)
	}
	held := []*atoll.Claim{e.Bind(e.Hub, "by-tool", "by-tool", 5, failOnLoss), e.Bind(e.Hub, "by-file", "by-file", 2, failOnLoss)}
	e.CreateClaim(e.Hub, "ended", "by-tool", 1, func(s *atoll.ClaimSpec) { s.TTL = h.Duration(time.Second) })
	ended := e.WaitPhase(e.Hub, "ended", atoll.ClaimExpired)
	text, err := e.Kubectl(e.Hub, "", "get", "pools,claims", "--namespace", e.Namespace, "-o", "yaml")
	file := filepath.Join(t.TempDir(), "backup.yaml")
	e.Must(errors.Join(err, os.WriteFile(file, []byte(text), 0o600)))
	later, pool := e.Bind(e.Hub, "later", "by-file", 1), e.GetPool("by-tool")
	history := e.RecordPods(nil)
	loseHub(e, "by-tool", "by-file")

	// A backup tool keeps the metadata and the spec.
	e.Must(e.Hub.Create(e.Ctx, &atoll.Pool{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: pool.Name, Annotations: pool.Annotations}, Spec: pool.Spec}))
	for _, claim := range []*atoll.Claim{held[0], ended} {
		e.Must(e.Hub.Create(e.Ctx, &atoll.Claim{ObjectMeta: e.Meta(claim.Name), Spec: claim.Spec}))
		e.WaitStanding(e.Hub, claim.Name, h.Waiting(atoll.ReasonRestored))
	}
	e.Must(mentionsAll(e.WaitPoolCondition("by-tool", atoll.ConditionReady, metav1.ConditionFalse, atoll.ReasonRestored), "atoll restore"))
	e.Must(h.Equal(len(e.Shards("by-tool")), 0))

	for _, want := range []string{"restored", "unchanged"} {
		out, err := e.Atoll(e.Hub, "restore", "-f", file)
		e.Must(errors.Join(err, h.Equal(strings.Count(out, want), 2)))
	}
	for _, before := range held {
		after := e.WaitStanding(e.Hub, before.Name, h.Whole(before.Status.BoundReplicas, 0))
		e.Must(errors.Join(h.Equal(after.Status.Replicas, before.Status.Replicas), h.Equal(after.Status.BoundAt, before.Status.BoundAt)))
		for _, change := range history.Since() {
			if heldPodNames(before).Has(change.Object.Name) && !h.Ready(change.Object) {
				t.Errorf("the held pod %s was deleted", change.Object.Name)
			}
		}
		e.Eventually("the pods to carry the Claim's new UID", func() error {
			_, pod := e.PodOf(after.Status.Replicas[0])
			return h.Equal(pod.Labels[atoll.LabelClaimUID], string(after.UID))
		})
		e.WaitPoolReady(before.Spec.Pool)
	}
	e.Must(h.Equal(e.GetClaim(e.Hub, "ended").Status.Phase, atoll.ClaimExpired))
	e.WaitReplicasGone(later.Status.Replicas...)
	e.Bind(e.Hub, "new", "by-file", 4)
	for _, m := range e.Members {
		e.Eventually("no orphan to be left", func() error { return h.Equal(e.GetMember(m).Status.Orphans, nil) })
	}
	e.Release(e.Hub, held[0].Name)
	e.WaitReplicasGone(held[0].Status.Replicas...)
}
