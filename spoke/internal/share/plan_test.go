package share

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
	rt "github.com/atoll-dev/atoll/spoke/internal/replica/replicatest"
)

func snapshotOf(s *rt.Share) *snapshot {
	return &snapshot{world: s.World, book: s.Book(), memory: memory{status: &work.ShareStatus{}}}
}

// result is what a pass comes to, before its changes are committed.
type result struct {
	Dropped, Built, Deleted   []int64
	Ready, Available, Claimed work.Count
	Obstacle                  string
	Ceiling                   work.Count
}

func resultOf(s *snapshot, ledgerErr error) (o result) {
	s.unrecorded = unrecorded(s.world, s.book)
	p := decide(s)
	for _, c := range p.changes() {
		if c.After == nil || c.After.State == work.Lost {
			o.Dropped = append(o.Dropped, c.Serial)
		}
	}
	chores := p.chores(s.book, ledgerErr == nil)
	for _, order := range chores.build {
		o.Built = append(o.Built, order.Serial)
	}
	for _, pod := range chores.delete {
		ref, _ := replica.RefOf(pod)
		o.Deleted = append(o.Deleted, ref.Serial)
	}
	summary, _ := p.summarize(Summary{}, ledgerErr)
	o.Ready, o.Available, o.Claimed = summary.Status.Ready, summary.Status.Available, summary.Status.Claimed
	if obstacle := summary.Status.Obstacle; obstacle != nil {
		if o.Obstacle, o.Ceiling = obstacle.Reason, -1; obstacle.Ceiling != nil {
			o.Ceiling = *obstacle.Ceiling
		}
	}
	return o
}

// Each case starts from three Ready replicas, 0 to 2, in a share of three.
func TestAPass(t *testing.T) {
	failNode := func(s *rt.Share, serial int64, ago time.Duration) {
		s.Nodes[s.Pods[serial][0].Spec.NodeName] = replica.Node{Seen: true, NotReadySince: rt.Now.Add(-ago)}
	}
	stuckFor := func(d time.Duration) func(*rt.Share) {
		return func(s *rt.Share) {
			rt.Unschedule(s.Pods[2][0])
			s.Records[2].Proven, s.Records[2].Pods[0].StuckAt = false, work.MillisOf(rt.Now.Add(-d))
		}
	}
	stopping := func(s *rt.Share, left time.Duration) {
		pod := s.Pods[s.Add(1).Serial][0]
		rt.Terminate(pod)
		s.Records, pod.DeletionTimestamp.Time = s.Records[:3], rt.Now.Add(left)
	}
	rolledOut := func(s *rt.Share) {
		s.Records, s.Share.Spec.Budget = s.Records[1:], work.Budget{Unavailable: 1}
		s.Pods[0][0].Labels[atoll.LabelRevision] = "old"
	}
	for name, tc := range map[string]struct {
		given func(*rt.Share)
		then  func(*snapshot)
		err   error
		want  result
	}{
		"at rest does nothing": {given: func(*rt.Share) {}, want: result{Ready: 3, Available: 3}},
		"replaces a Terminating pod without waiting for it, and stops counting it": {
			given: func(s *rt.Share) { rt.Terminate(s.Pods[1][0]) },
			want:  result{Dropped: []int64{1}, Built: []int64{3}, Ready: 2, Available: 2},
		},
		"numbers replicas beyond any that an unread Ledger may have": {
			given: func(s *rt.Share) { s.Share.Spec.Replicas, s.Share.CreationTimestamp.Time = 4, rt.Now.Add(-time.Minute) },
			then:  func(s *snapshot) { s.book, s.memory.blindSerial = &ledger.Book{}, blindSerial(s.world.Share, rt.Now) },
			err:   errors.New("unreadable"),
			want:  result{Built: []int64{62 * 1024}, Ready: 3, Obstacle: atoll.ReasonLedgerUnavailable, Ceiling: -1},
		},
		"deletes a Failed pod only once its removal is recorded": {
			given: func(s *rt.Share) { s.Pods[1][0].Status.Phase = corev1.PodFailed },
			want:  result{Dropped: []int64{1}, Built: []int64{3}, Ready: 2, Available: 2},
		},
		"deletes the pod of a replica that was removed": {
			given: func(s *rt.Share) { s.Records, s.Share.Spec.Replicas = s.Records[1:], 2 },
			want:  result{Deleted: []int64{0}, Ready: 2, Available: 2},
		},
		"in a rollout builds a replacement only once the pod that it replaces is being deleted": {
			given: rolledOut, want: result{Deleted: []int64{0}, Ready: 2, Available: 2},
		},
		"and does not wait for that pod to go": {
			given: func(s *rt.Share) { rolledOut(s); rt.Terminate(s.Pods[0][0]) },
			want:  result{Built: []int64{3}, Ready: 2, Available: 2},
		},
		"neither replaces nor counts a pod that the cache lacks": {
			given: func(s *rt.Share) { delete(s.Pods, 1) }, want: result{Ready: 2, Available: 2},
		},
		"replaces a released replica that has failed, though its Claim still shows it": {
			given: func(s *rt.Share) {
				rt.Hold("claim", 0, s.Records[0], s.Records[1])
				s.Records[0].State, s.Records[1].State = work.Released, work.Released
				rt.Terminate(s.Pods[1][0])
			},
			want: result{Built: []int64{3}, Ready: 1, Available: 1},
		},
		"removes no idle replica for the sake of those that are leaving their holder": {
			given: func(s *rt.Share) {
				rt.Hold("claim", 0, s.Records[0], s.Records[1])
				s.Records[0].State, s.Records[1].State, s.Share.Spec.Replicas = work.Released, work.Evicting, 2
			},
			want: result{Ready: 1, Available: 1},
		},
		"never removes claimed replicas to reach a size": {
			given: func(s *rt.Share) { rt.Hold("claim", 0, s.Records[1:]...); s.Share.Spec.Replicas = 1 },
			want:  result{Dropped: []int64{0}, Ready: 2, Claimed: 2},
		},
		"gives a claimed replica the longer grace period": {
			given: func(s *rt.Share) {
				rt.Hold("claim", 0, s.Records[0])
				failNode(s, 0, 10*time.Second)
				failNode(s, 1, 10*time.Second)
			},
			want: result{Dropped: []int64{1}, Built: []int64{3}, Ready: 1, Available: 1, Claimed: 1},
		},
		"with no node Ready removes nothing, and gives up the share": {
			given: func(s *rt.Share) {
				for serial := range s.Pods {
					failNode(s, serial, time.Hour)
				}
			},
			then: func(s *snapshot) { s.nodes.OutageSince = rt.Now.Add(-time.Hour) },
			want: result{Obstacle: atoll.ReasonNodesNotReady},
		},
		"gives up nothing for a pod that is slow to start": {
			given: func(s *rt.Share) {
				rt.Unready(s.Pods[2][0])
				s.Records[2].Proven, s.Records[2].Since = false, work.MillisOf(rt.Now.Add(-time.Hour))
			},
			want: result{Ready: 2, Available: 2},
		},
		"gives up only the replica whose pod is refused": {
			given: func(s *rt.Share) {
				for _, r := range s.Records[1:] {
					delete(s.Pods, r.Serial)
					r.Proven, r.Pods[0].UID, r.Since = false, "", work.MillisOf(rt.Now.Add(-time.Minute))
				}
			},
			then: func(s *snapshot) {
				s.hindrances.refused = map[int64]refusal{1: {hindrance: hindrance{Reason: atoll.ReasonPodRefused}}}
			},
			want: result{Built: []int64{1, 2}, Ready: 1, Available: 1, Obstacle: atoll.ReasonPodRefused, Ceiling: 2},
		},
		"is patient with a pod that is unschedulable": {given: stuckFor(time.Second), want: result{Ready: 2, Available: 2}},
		"lowers the ceiling for one that stays so": {
			given: stuckFor(time.Minute), want: result{Ready: 2, Available: 2, Obstacle: atoll.ReasonUnschedulable, Ceiling: 2},
		},
		"but not while a pod of the share is stopping": {
			given: func(s *rt.Share) { stuckFor(time.Minute)(s); stopping(s, time.Second) }, want: result{Ready: 2, Available: 2},
		},
		"nor just after that has gone": {
			given: stuckFor(time.Minute), then: func(s *snapshot) { s.memory.excused = map[int64]time.Time{2: rt.Now.Add(time.Minute)} },
			want: result{Ready: 2, Available: 2},
		},
		"nor while its disk may be made after that": {
			given: func(s *rt.Share) {
				stuckFor(time.Minute)(s)
				s.Pods[2][0].Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}}}
			},
			then: func(s *snapshot) { s.memory.excused = map[int64]time.Time{2: rt.Now.Add(-30 * time.Second)} },
			want: result{Ready: 2, Available: 2},
		},
		"nor while the kubelet takes down a pod whose grace period is over": {
			given: func(s *rt.Share) { stuckFor(time.Minute)(s); stopping(s, -20*time.Second) }, want: result{Ready: 2, Available: 2},
		},
		"though a pod that is long overdue excuses nothing": {
			given: func(s *rt.Share) { stuckFor(time.Minute)(s); stopping(s, -31*time.Second) },
			want:  result{Ready: 2, Available: 2, Obstacle: atoll.ReasonUnschedulable, Ceiling: 2},
		},
		"and one pod excuses one replica": {
			given: func(s *rt.Share) {
				stuckFor(time.Minute)(s)
				rt.Unschedule(s.Pods[1][0])
				s.Records[1].Proven, s.Records[1].Pods[0].StuckAt = false, s.Records[2].Pods[0].StuckAt
				stopping(s, time.Second)
			},
			want: result{Ready: 1, Available: 1, Obstacle: atoll.ReasonUnschedulable, Ceiling: 2},
		},
		"gives up a replica whose container keeps restarting before it is Ready": {
			given: func(s *rt.Share) {
				rt.Unready(s.Pods[2][0])
				s.Records[2].Proven, s.Pods[2][0].Status.ContainerStatuses = false, []corev1.ContainerStatus{{RestartCount: 3}}
			},
			want: result{Ready: 2, Available: 2, Obstacle: atoll.ReasonStartFailed, Ceiling: 2},
		},
		"lowers it at once after a node was lost": {
			given: stuckFor(0), then: func(s *snapshot) { s.nodes.LastLoss = rt.Now.Add(-5 * time.Second) },
			want: result{Ready: 2, Available: 2, Obstacle: atoll.ReasonUnschedulable, Ceiling: 2},
		},
		"with the Ledger unreadable refills, deletes nothing and offers nothing": {
			given: func(s *rt.Share) { s.Pods[1][0].Status.Phase = corev1.PodFailed },
			then: func(s *snapshot) {
				s.book = &ledger.Book{}
				s.holders = map[string]*work.Holder{s.world.Namer.Replica(0): {UID: "claim"}}
			},
			err:  errors.New("unreadable"),
			want: result{Dropped: []int64{1}, Built: []int64{3}, Ready: 2, Claimed: 1, Obstacle: atoll.ReasonLedgerUnavailable, Ceiling: -1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			share := rt.New(rt.Single(), 3)
			share.Add(3)
			tc.given(share)
			s := snapshotOf(share)
			if tc.then != nil {
				tc.then(s)
			}
			if diff := cmp.Diff(tc.want, resultOf(s, tc.err)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// Each case starts from three Ready replicas, 0 to 2, in a share of two.
func TestARemovedReplicaIsReportedUntilItsPodIsDeleted(t *testing.T) {
	removed := func(change func(*corev1.Pod)) func(*rt.Share) {
		return func(s *rt.Share) { s.Records = s.Records[1:]; change(s.Pods[0][0]) }
	}
	for name, tc := range map[string]struct {
		given func(*rt.Share)
		want  work.Count
	}{
		"by this pass":               {func(*rt.Share) {}, 1},
		"by an earlier pass":         {removed(func(*corev1.Pod) {}), 1},
		"and its pod is Terminating": {removed(rt.Terminate), 0},
		"and its pod has ended":      {removed(func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded }), 0},
		"after a Claim released it":  {removed(func(p *corev1.Pod) { p.Labels[atoll.LabelClaimUID] = "claim" }), 0},
	} {
		s := rt.New(rt.Single(), 3)
		s.Add(3)
		s.Share.Spec.Replicas = 2
		tc.given(s)
		if got, _ := decide(snapshotOf(s)).summarize(Summary{}, nil); got.Status.Removing != tc.want || got.Status.Replicas != 2 {
			t.Errorf("removed %s: %d are being removed and %d stay, want %d and 2", name, got.Status.Removing, got.Status.Replicas, tc.want)
		}
	}
}

func TestARoleIsBuiltOnlyAfterThoseItStartsAfter(t *testing.T) {
	s := snapshotOf(rt.New(rt.Group(), 1))
	var places []int
	for _, order := range decide(s).chores(s.book, true).build {
		places = append(places, order.Place)
	}
	if diff := cmp.Diff([]int{0, 1, 2, 3}, places); diff != "" {
		t.Error(diff)
	}
}

// The Book may be a former leader's, and the group claimed since. A new pod would then displace one that its holder uses.
func TestAnIdleGroupIsRepairedOnlyOnceTheLedgerAgrees(t *testing.T) {
	for name, harm := range map[string]func(*rt.Share){
		"its node has failed": func(s *rt.Share) {
			s.Nodes[s.Pods[0][0].Spec.NodeName] = replica.Node{Seen: true, NotReadySince: rt.Now.Add(-10 * time.Second)}
		},
		"its pod has failed": func(s *rt.Share) { s.Pods[0][0].Status.Phase = corev1.PodFailed },
	} {
		for ledgerErr, want := range map[error][]int64{nil: {0}, errors.New("conflict"): nil} {
			s := rt.New(rt.Group(), 1)
			s.Add(1)
			harm(s)
			if diff := cmp.Diff(want, resultOf(snapshotOf(s), ledgerErr).Built); diff != "" {
				t.Errorf("%s, with the error %v: %s", name, ledgerErr, diff)
			}
		}
	}
}

// The hub acts on the counts, and would end a share whose one Ready replica had been released and not evicted.
func TestAPlanThatWasOvertakenLeavesTheSummaryAsItWas(t *testing.T) {
	s := rt.New(rt.Single(), 1)
	s.Add(1)
	rt.Hold("claim", 0, s.Records[0])
	last, _ := decide(snapshotOf(s)).summarize(Summary{}, nil)
	s.Share.Spec.Evict = true
	for ledgerErr, want := range map[error]work.Count{nil: 0, apierrors.NewConflict(corev1.Resource("ledgers"), "", errors.New("changed")): 1} {
		if got, _ := decide(snapshotOf(s)).summarize(last, ledgerErr); got.Status.Ready != want {
			t.Errorf("with the error %v, %d are Ready, want %d", ledgerErr, got.Status.Ready, want)
		}
	}
}

func TestALossThatTheLedgerDidNotTakeLeavesTheReplicaClaimed(t *testing.T) {
	s := rt.New(rt.Single(), 0)
	rt.Hold("claim", 0, s.Add(1))
	s.Nodes[s.Pods[0][0].Spec.NodeName] = replica.Node{Seen: true, NotReadySince: rt.Now.Add(-time.Hour)}
	for ledgerErr, want := range map[error]work.Count{nil: 0, errors.New("refused"): 1} {
		if got, _ := decide(snapshotOf(s)).summarize(Summary{}, ledgerErr); got.Status.Claimed != want || got.Status.Replicas != want {
			t.Errorf("with the error %v, %d of %d are claimed, want %d", ledgerErr, got.Status.Claimed, got.Status.Replicas, want)
		}
	}
}

func TestAGroupGetsItsServiceBackThoughItsRevisionIsNoLongerStored(t *testing.T) {
	for want, spec := range []*atoll.PoolSpec{rt.Single(), rt.Group()} {
		s := rt.New(spec, 1)
		rt.Hold("claim", 0, s.Add(1))
		s.Layouts = nil
		if got := decide(snapshotOf(s)).chores(s.Book(), true).services; len(got) != want {
			t.Errorf("%d Services are created, want %d", len(got), want)
		}
	}
}

func TestAFailedNodeIsConfirmedForAClaimedReplicaThatTheBookLacks(t *testing.T) {
	s := rt.New(rt.Single(), 1)
	pod := s.Pods[s.Add(1).Serial][0]
	pod.Annotations[work.AnnotationHolder] = replica.HolderMark(&work.Holder{Name: "claim", UID: "claim"})
	s.Nodes[pod.Spec.NodeName] = replica.Node{Seen: true, NotReadySince: rt.Now.Add(-time.Hour)}
	in := snapshotOf(s)
	in.book, in.unrecorded = &ledger.Book{}, []int64{0}
	if doubts, p := in.settle(nil), decide(in); len(doubts) != 1 || p.failure != nil {
		t.Errorf("%d facts are asked for, and the failure is %+v", len(doubts), p.failure)
	}
}
