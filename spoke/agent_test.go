package spoke

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func loop(agent *Agent, name string) *control.Loop {
	return agent.All[slices.IndexFunc(agent.All, func(l *control.Loop) bool { return l.Name == name })]
}

// agentWithShare returns an agent whose caches hear only of its own writes, its member, and a Share of one role.
func agentWithShare(t *testing.T, workers int32, refusals ...func(apiserver.Request) error) (*Agent, *apiserver.Server, *work.Share, *revision.Layout) {
	layout, err := revision.Decode(work.Revision{Hash: "h", Grouped: workers > 0, Roles: []atoll.Role{{
		Name: atoll.DefaultRole, Workers: workers, Template: runtime.RawExtension{Raw: []byte(`{"spec":{"containers":[{"name":"c","image":"i"}]}}`)},
	}}})
	must(t, err)
	var mu sync.Mutex
	server := apiserver.New(time.Now, uuid.NewUUID)
	env := control.RealEnv(nil)
	env.Event = func(client.Object, string, string, string) {}
	agent := New(Config{Name: "team", Admit: []string{"team"}}, env, apiserver.NewClient(func(_ context.Context, r apiserver.Request) (client.Object, error) {
		mu.Lock()
		defer mu.Unlock()
		for _, refuse := range refusals {
			if err := refuse(r); err != nil {
				return nil, err
			}
		}
		return r.Serve(server)
	}))
	must(t, agent.member.Namespaces.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team"}}))
	share := &work.Share{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "share"}}
	share.Spec.Revision = layout.Revision
	must(t, agent.member.Shares.Create(t.Context(), share))
	return agent, server, share, layout
}

// openLedger opens a Share's Ledger as another agent would.
func openLedger(t *testing.T, agent *Agent, share *work.Share) (*ledger.Store, *ledger.Book) {
	store := ledger.NewStore(agent.member.Env, agent.member.Client, share, func(context.Context, []ledger.Change) {})
	book, err := store.Open(t.Context())
	must(t, err)
	return store, book
}

// createClaim gives a Share's Pool a name, and returns the stored Share and a new Claim on that Pool.
func createClaim(t *testing.T, agent *Agent, share *work.Share) (*work.Share, *atoll.Claim) {
	share = share.DeepCopy()
	share.Spec.Pool.Name = "pool"
	must(t, agent.member.Shares.Save(t.Context(), share))
	claim := &atoll.Claim{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "claim"}, Spec: atoll.ClaimSpec{Pool: "pool"}}
	must(t, agent.member.Claims.Create(t.Context(), claim))
	return share, claim
}

func createHeldPod(t *testing.T, agent *Agent, share *work.Share, layout *revision.Layout, place int) *corev1.Pod {
	pod := replica.BuildPod(share, layout, replica.Ref{Place: place})
	pod.Annotations[work.AnnotationHolder] = replica.HolderMark(&work.Holder{Name: "claim", UID: "uid"})
	must(t, agent.member.Pods.Create(t.Context(), pod))
	return pod
}

func TestARevisionStaysWhileASuccessorsLedgerUsesIt(t *testing.T) {
	for _, used := range []bool{true, false} {
		agent, server, share, layout := agentWithShare(t, 1)
		agent.ConnectHub(agent.member.Client)
		shard := &work.PoolShard{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "shard"}}
		shard.Spec.Pool, shard.Spec.Revision = work.PoolRef{Namespace: "team", Name: "pool"}, layout.Revision
		shards := agent.HubFeeds[0].(*control.Table[*work.PoolShard])
		must(t, shards.Create(t.Context(), shard))
		key := agent.member.ShareKeyOf(shard)
		must(t, agent.member.Shares.Remove(t.Context(), share))
		must(t, shards.Replace([]any{shard}, shard.ResourceVersion))
		must(t, loop(agent, "heartbeat").Run(t.Context(), control.Key{Namespace: "team", Name: work.AgentObjectName}))
		must(t, loop(agent, "link").Run(t.Context(), control.KeyOf(shard)))

		shard = shard.DeepCopy()
		shard.Spec.Revision.Hash = "next"
		must(t, shards.Save(t.Context(), shard))
		must(t, loop(agent, "link").Run(t.Context(), control.KeyOf(shard)))
		must(t, loop(agent, "keeper").Run(t.Context(), key))
		if used {
			successor, book := openLedger(t, agent, agent.member.Share(key))
			must(t, successor.Commit(t.Context(), book.Term, []ledger.Change{{After: &work.Replica{Revision: layout.Revision.Hash, Pods: make([]work.Pod, 2)}}}))
		}

		must(t, loop(agent, "link").Run(t.Context(), control.KeyOf(shard)))
		if stored := apiserver.List[*work.Share](server)[0].Spec.Previous; (len(stored) == 1) != used {
			t.Errorf("a replica uses the earlier revision: %t; the Share stores %d", used, len(stored))
		}
	}
}

// Only the last of the replicas is on a node that takes work, so the allocator has to look past its first window.
func TestABindFindsItsReplicaIsLabelledAndIsLoggedOnce(t *testing.T) {
	const replicas = 100
	agent, server, share, layout := agentWithShare(t, 0)
	m, key := agent.member, control.KeyOf(share)
	share = share.DeepCopy()
	share.Spec.Pool.Name, share.Spec.Replicas, share.Spec.Limit = "pool", replicas, replicas
	must(t, m.Shares.Save(t.Context(), share))
	for name, cordoned := range map[string]bool{"closed": true, "open": false} {
		must(t, m.Nodes.Add(&corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{Unschedulable: cordoned},
			Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}))
	}
	var last *corev1.Pod
	for serial := range int64(replicas) {
		last = replica.BuildPod(share, layout, replica.Ref{Serial: serial})
		if last.Spec.NodeName = "closed"; serial == replicas-1 {
			last.Spec.NodeName = "open"
		}
		must(t, m.Pods.Create(t.Context(), last))
		last.Status = corev1.PodStatus{Phase: corev1.PodRunning, PodIP: "10.0.0.1", Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
		must(t, m.Pods.SaveStatus(t.Context(), last))
	}
	must(t, loop(agent, "keeper").Run(t.Context(), key))
	must(t, m.Claims.Create(t.Context(), &atoll.Claim{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "claim"}, Spec: atoll.ClaimSpec{Pool: "pool"}}))

	var lines []string
	ctx := log.IntoContext(t.Context(), funcr.New(func(_, line string) { lines = append(lines, line) }, funcr.Options{}))
	for _, name := range []string{"allocator", "marker", "allocator"} {
		must(t, loop(agent, name).Run(ctx, key))
	}
	if len(lines) != 1 || !strings.Contains(lines[0], "A replica is bound") || !strings.Contains(lines[0], last.Name) || !strings.Contains(lines[0], "claim/claim/") {
		t.Errorf("the log is %q", lines)
	}
	for _, pod := range apiserver.List[*corev1.Pod](server) {
		if labelled := pod.Labels[atoll.LabelClaim] == "claim" && pod.Annotations[replica.SafeToEvict] == "false"; labelled != (pod.Name == last.Name) {
			t.Errorf("pod %s is labelled for the Claim: %t", pod.Name, labelled)
		}
	}
}

func TestAClosingShareStaysWhileASuccessorsLedgerHasAReplica(t *testing.T) {
	for _, used := range []bool{true, false} {
		agent, server, _, layout := agentWithShare(t, 0)
		share := agent.member.Shares.List()[0].DeepCopy()
		share.Spec.Closing = true
		must(t, agent.member.Shares.Save(t.Context(), share))
		must(t, loop(agent, "keeper").Run(t.Context(), control.KeyOf(share)))
		if used {
			successor, book := openLedger(t, agent, share)
			must(t, successor.Commit(t.Context(), book.Term, []ledger.Change{{After: &work.Replica{Revision: layout.Revision.Hash, Pods: make([]work.Pod, 1)}}}))
		}

		must(t, loop(agent, "reaper").Run(t.Context(), control.KeyOf(share)))
		if stays := len(apiserver.List[*work.Share](server)) == 1; stays != used {
			t.Errorf("the Ledger has a replica: %t; the Share stays: %t", used, stays)
		}
	}
}

// The former leader has opened the empty Ledger twice, so its term is above the one that its successor then takes.
func TestAFormerLeaderWithAnEmptyLedgerFindsItsSuccessorsBind(t *testing.T) {
	for _, first := range []string{"claims", "verifier"} {
		agent, server, share, layout := agentWithShare(t, 0)
		m, key := agent.member, control.KeyOf(share)
		share, claim := createClaim(t, agent, share)
		claim = claim.DeepCopy()
		claim.Status.Source = atoll.ClaimSource{UID: share.UID, Share: share.Name, Epoch: 2}
		must(t, m.Claims.SaveStatus(t.Context(), claim))
		must(t, loop(agent, "claims").Run(t.Context(), control.KeyOf(claim)))

		successor, book := openLedger(t, agent, share)
		must(t, successor.Commit(t.Context(), book.Term, []ledger.Change{{After: &work.Replica{
			Revision: layout.Revision.Hash, Pods: make([]work.Pod, 1), State: work.Held, Holder: &work.Holder{Name: claim.Name, UID: claim.UID},
		}}}))
		claim = claim.DeepCopy()
		claim.Status.Source.Epoch, claim.Status.Replicas = book.Term, []atoll.BoundReplica{{Name: ReplicaName(share, 0), Member: "team"}}
		must(t, m.Claims.SaveStatus(t.Context(), claim))

		if first == "verifier" {
			if err := loop(agent, first).Run(t.Context(), key); !control.Behind(err) {
				t.Errorf("verifying the empty Ledger gave %v, and not a conflict", err)
			}
		}
		must(t, loop(agent, "claims").Run(t.Context(), control.KeyOf(claim)))
		if status := apiserver.List[*atoll.Claim](server)[0].Status; status.LostReplicas > 0 || len(status.Replicas) != 1 {
			t.Errorf("with %s first, the Claim has lost %d replicas and shows %d", first, status.LostReplicas, len(status.Replicas))
		}
	}
}

func TestACommitIsRefusedOnceAPremiseHasChanged(t *testing.T) {
	agent, _, share, _ := agentWithShare(t, 0)
	store, book := openLedger(t, agent, share)
	kept, surplus := &work.Replica{Serial: 0}, &work.Replica{Serial: 1}
	must(t, store.Commit(t.Context(), book.Term, []ledger.Change{{Serial: 0, After: kept}, {Serial: 1, After: surplus}}))
	lose := ledger.Edit(kept, func(r *work.Replica) { r.State = work.Lost })
	must(t, store.CommitEach(t.Context(), []ledger.Change{lose}))

	if err := store.Commit(t.Context(), book.Term, []ledger.Change{ledger.Drop(surplus)}, kept); !control.Behind(err) || store.Book().Find(1) == nil {
		t.Errorf("got %v, and the record %+v; want a conflict and no change", err, store.Book().Find(1))
	}
	must(t, store.Commit(t.Context(), book.Term, []ledger.Change{ledger.Drop(surplus)}, lose.After))
}

// An agent that crashes while it adds a page leaves that page empty.
func TestRetiringAPageBelowOneThatWasNeverUsedRepeatsNoSerial(t *testing.T) {
	agent, server, share, _ := agentWithShare(t, 0)
	store, _ := openLedger(t, agent, share)
	used := &work.Replica{Serial: 5, Pods: make([]work.Pod, 1)}
	must(t, store.CommitEach(t.Context(), []ledger.Change{{Serial: used.Serial, After: used}}))
	must(t, store.CommitEach(t.Context(), []ledger.Change{ledger.Drop(used)}))
	first := apiserver.List[*work.Ledger](server)[0]
	_, err := server.Create(&work.Ledger{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "above", Labels: first.Labels}, Spec: work.LedgerSpec{Page: 1}})
	must(t, err)
	store.Doubt(0)
	_, err = store.Open(t.Context())
	must(t, err)

	must(t, store.DeletePages(t.Context(), func(_, _ int64) bool { return false }))
	if book, err := store.Read(t.Context()); err != nil || len(book.Pages) != 1 || book.Next != work.PageSerials {
		t.Errorf("got %+v and %v, want one page, with its first serial next", book, err)
	}
}

// The status stands for one that the term's owner wrote after the Ledger was read.
func TestALedgerThatIsReadAndNotOpenedShowsNothingAgainstAStatusOfItsTerm(t *testing.T) {
	refusing := false
	agent, server, share, layout := agentWithShare(t, 0, func(r apiserver.Request) error {
		if _, page := r.Object.(*work.Ledger); page && refusing && r.Verb == "update" {
			return errors.New("refused")
		}
		return nil
	})
	m := agent.member
	share, claim := createClaim(t, agent, share)
	owner, book := openLedger(t, agent, share)
	must(t, owner.Commit(t.Context(), book.Term, []ledger.Change{{After: &work.Replica{
		Revision: layout.Revision.Hash, Pods: make([]work.Pod, 1), State: work.Completed, Holder: &work.Holder{Name: claim.Name, UID: claim.UID},
	}}}))
	claim = claim.DeepCopy()
	claim.Status.Source = atoll.ClaimSource{UID: share.UID, Share: share.Name, Epoch: book.Term}
	must(t, m.Claims.SaveStatus(t.Context(), claim))

	refusing = true
	err := loop(agent, "claims").Run(t.Context(), control.KeyOf(claim))
	if status := apiserver.List[*atoll.Claim](server)[0].Status; err == nil || len(status.Completed) > 0 {
		t.Errorf("the pass ended with %v, and the status shows %v", err, status.Completed)
	}
}
