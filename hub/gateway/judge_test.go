package gateway

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/wire"
)

type world struct {
	r     wire.Request
	claim *atoll.Claim
	pool  *atoll.Pool
}

func newWorld() *world {
	w := &world{r: wire.Request{Kind: wire.Exec, Claim: "job", UID: "claim"}, claim: &atoll.Claim{}, pool: &atoll.Pool{}}
	w.pool.UID, w.pool.Spec.Access = "pool", &atoll.Access{Exec: true}
	w.claim.UID, w.claim.Status = "claim", atoll.ClaimStatus{Phase: atoll.ClaimBound, Source: atoll.ClaimSource{UID: "pool"}, Replicas: []atoll.BoundReplica{
		{Name: "a", Member: "east", Pods: []atoll.BoundPod{{Name: "a-0"}, {Name: "a-1"}}},
		{Name: "b", Member: "west", Pods: []atoll.BoundPod{{Name: "b-0"}}},
	}}
	return w
}

func (w *world) lose(reason string) {
	s := &w.claim.Status
	s.Replicas, s.LostReplicas, s.LastLoss = s.Replicas[1:], s.LostReplicas+1, &atoll.Loss{Reason: reason}
	s.Conditions = []metav1.Condition{{Type: atoll.ConditionReady, Reason: reason}}
}

func outcome(err error, otherwise string) string {
	if err != nil {
		return string(wire.AsError(err).Reason)
	}
	return otherwise
}

func TestARequestGoesOnlyToAPodThatItsClaimShows(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*world)
		want   string
	}{
		"the first pod":          {func(*world) {}, "east/a-0"},
		"a replica by name":      {func(w *world) { w.r.Replica = "b" }, "west/b-0"},
		"a replica by index":     {func(w *world) { w.r.Replica = "1" }, "west/b-0"},
		"a pod":                  {func(w *world) { w.r.Pod = "a-1" }, "east/a-1"},
		"what a Degraded has":    {func(w *world) { w.claim.Status.Phase, w.claim.Status.Replicas[0].Pods = atoll.ClaimDegraded, nil }, "west/b-0"},
		"another replica's pod":  {func(w *world) { w.r.Replica, w.r.Pod = "b", "a-0" }, "NotHeld"},
		"another pod":            {func(w *world) { w.r.Pod = "c-0" }, "NotHeld"},
		"a replica too many":     {func(w *world) { w.r.Replica = "2" }, "NotHeld"},
		"Pending, bound in part": {func(w *world) { w.claim.Status.Phase = atoll.ClaimPending }, "NotBound"},
		"unanswered":             {func(w *world) { w.claim.Status = atoll.ClaimStatus{} }, "NotBound"},
		"Degraded to nothing":    {func(w *world) { w.claim.Status.Phase, w.claim.Status.Replicas = atoll.ClaimDegraded, nil }, "NotBound"},
		"Expired":                {func(w *world) { w.claim.Status.Phase = atoll.ClaimExpired }, "Expired"},
		"Completed":              {func(w *world) { w.claim.Status.Phase = atoll.ClaimCompleted }, "Ended"},
		"Failed by preemption":   {func(w *world) { w.lose(atoll.ReasonPreempted); w.claim.Status.Phase = atoll.ClaimFailed }, "Preempted"},
		"recreated":              {func(w *world) { w.claim.UID = "later" }, "Released"},
		"held by a finalizer":    {func(w *world) { w.claim.DeletionTimestamp = &metav1.Time{} }, "Released"},
		"deleted":                {func(w *world) { w.claim = nil }, "Released"},
		"never there":            {func(w *world) { w.claim, w.r.UID = nil, "" }, "NotFound"},
		"a Pool with no access":  {func(w *world) { w.pool.Spec.Access = nil }, "NoAccess"},
		"a recreated Pool":       {func(w *world) { w.pool.UID = "later" }, "NoAccess"},
	} {
		w := newWorld()
		test.change(w)
		to, err := admit(&w.r, w.claim, w.pool)
		if got := outcome(err, to.member+"/"+to.pod); got != test.want {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, test.want)
		}
	}
}

func TestAnOpenStreamEndsWithItsCause(t *testing.T) {
	for want, change := range map[string]func(*world){
		"open": func(w *world) {
			w.claim.Status.Phase, w.claim.Status.Replicas = atoll.ClaimDegraded, w.claim.Status.Replicas[:1]
		},
		"Preempted":   func(w *world) { w.lose(atoll.ReasonPreempted) },
		"ReplicaLost": func(w *world) { w.lose(atoll.ReasonMemberUnreachable) },
		"Released":    func(w *world) { w.lose(atoll.ReasonReplicaLost); w.claim.Status.LostReplicas = 0 },
	} {
		w := newWorld()
		w.r.Pod = "a-0"
		change(w)
		if got := outcome(stillHeld(&w.r, w.claim, 0), "open"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOnlyAnAccessPointThatStaysUnchangedIsStale(t *testing.T) {
	points := make([]work.AccessPoint, 2)
	points[0].ResourceVersion, points[1].ResourceVersion = "1", "2"
	start := time.Now()
	seen, atFirst := sightings{}.next(points, start)
	points[1].ResourceVersion = "3"
	if _, stale := seen.next(points, start.Add(staleAfter)); len(atFirst) != 0 || len(stale) != 1 || stale[0] != &points[0] {
		t.Errorf("got %v and then %v, want only the first point", atFirst, stale)
	}
}

func FuzzLink(f *testing.F) {
	now, key := time.Now(), signer("key")
	want := link{User: "ann", Namespace: "team", Claim: "job", UID: "uid", Port: 80, Until: now.UnixMilli() + 1}
	token, _ := key.sign(want)
	foreign, _ := signer("other").sign(want)
	want.Port = 22
	other, _ := key.sign(want)
	want.Port, want.Until = 80, want.Until-1
	expired, _ := key.sign(want)
	for _, seed := range []string{token, token + "A", token + ".", foreign, expired, other[:strings.Index(other, ".")] + token[strings.Index(token, "."):], ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, given string) {
		if l, err := key.verify(given, now); given == token && (err != nil || l.Port != 80 || l.UID != "uid") || given != token && given != other && err == nil {
			t.Errorf("%q gave %+v and %v", given, l, err)
		}
	})
}
