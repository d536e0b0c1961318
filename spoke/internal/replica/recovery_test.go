package replica_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
	rt "github.com/atoll-dev/atoll/spoke/internal/replica/replicatest"
)

func decideOn(s *rt.Share, r *work.Replica) replica.Decision {
	v := s.View(r)
	return replica.Recover(s.World, &v, false)
}

func succeed(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded }

func TestEachPolicyReplacesItsOwnReach(t *testing.T) {
	for name, tc := range map[string]struct {
		policy   atoll.RecoveryPolicy
		end      func(*corev1.Pod)
		outcome  replica.Outcome
		attempts []int32
	}{
		"None refills the one pod":           {atoll.RecoveryNone, rt.Terminate, replica.Repair, []int32{0, 0, 0, 1, 0}},
		"None leaves a restart alone":        {atoll.RecoveryNone, crash, replica.Keep, []int32{0, 0, 0, 0, 0}},
		"None refills an idle pod that ends": {atoll.RecoveryNone, succeed, replica.Repair, []int32{0, 0, 0, 1, 0}},
		"RoleRecreate takes the instance":    {atoll.RecoveryRoleRecreate, rt.Terminate, replica.Repair, []int32{0, 0, 1, 1, 0}},
		"RoleRecreate acts on a restart":     {atoll.RecoveryRoleRecreate, crash, replica.Repair, []int32{0, 0, 1, 1, 0}},
		"GroupRecreate takes the replica":    {atoll.RecoveryGroupRecreate, rt.Terminate, replica.Lose, []int32{1, 1, 1, 1, 1}},
		"GroupRecreate acts on a restart":    {atoll.RecoveryGroupRecreate, crash, replica.Lose, []int32{1, 1, 1, 1, 1}},
		"a pod that is only unready stays":   {atoll.RecoveryGroupRecreate, rt.Unready, replica.Keep, []int32{0, 0, 0, 0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			s := rt.New(rt.Group(), 1)
			s.Share.Spec.Recovery.Policy = tc.policy
			r := s.Add(1)
			tc.end(s.Pods[r.Serial][3])

			d := decideOn(s, r)
			var attempts []int32
			for _, pod := range d.Record.Pods {
				attempts = append(attempts, pod.Attempt)
			}
			if diff := cmp.Diff(tc.attempts, attempts); diff != "" || d.Outcome != tc.outcome {
				t.Errorf("outcome %d, want %d; attempts: %s", d.Outcome, tc.outcome, diff)
			}
		})
	}
}

func TestDeathsOfAnEarlierAttemptDoNotCount(t *testing.T) {
	s := rt.New(rt.Group(), 1)
	s.Share.Spec.Recovery.Policy = atoll.RecoveryRoleRecreate
	r := s.Add(1)
	rt.Terminate(s.Pods[0][0])
	r = decideOn(s, r).Record

	crash(s.Pods[0][1])
	if d := decideOn(s, r); d.Outcome != replica.Keep {
		t.Errorf("the old worker's death caused outcome %d", d.Outcome)
	}
}

func TestARestartIsGivenItsGracePeriod(t *testing.T) {
	s := rt.New(rt.Single(), 1)
	s.Share.Spec.Recovery = atoll.Recovery{Policy: atoll.RecoveryGroupRecreate, GracePeriod: &metav1.Duration{Duration: time.Minute}}
	r := s.Add(1)
	crash(s.Pods[0][0])

	d := decideOn(s, r)
	if d.Outcome != replica.Keep || !d.WakeAt.Equal(rt.Now.Add(time.Minute)) {
		t.Fatalf("outcome %d and wake-up at %s, want to keep it for a minute", d.Outcome, d.WakeAt)
	}
	s.Now = d.WakeAt
	d = decideOn(s, d.Record)
	want := &work.Failure{At: work.MillisOf(s.Now), Pod: s.Namer.Replica(0), Container: "main", ExitCode: 3, Reason: "Error"}
	if diff := cmp.Diff(want, d.Failure); diff != "" || d.Outcome != replica.Lose {
		t.Errorf("outcome %d; failure: %s", d.Outcome, diff)
	}
}

func TestTimeouts(t *testing.T) {
	for name, tc := range map[string]struct {
		end     func(*corev1.Pod)
		proven  bool
		startup *metav1.Duration
		want    string
	}{
		"unready past the timeout":         {rt.Unready, true, nil, replica.CauseTimeout},
		"a crash loop under None":          {crash, true, nil, ""},
		"slow to start, with no limit":     {rt.Unready, false, nil, ""},
		"slow to start, past its limit":    {rt.Unready, false, &metav1.Duration{Duration: time.Hour}, replica.CauseStartupTimeout},
		"slow to start, within its limit":  {rt.Unready, false, &metav1.Duration{Duration: 2 * time.Hour}, ""},
		"proven, so not held to the limit": {crash, true, &metav1.Duration{Duration: time.Second}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := rt.New(rt.Single(), 1)
			s.Share.Spec.Recovery.StartupTimeout = tc.startup
			r := s.Add(1)
			r.Proven, r.Since = tc.proven, work.MillisOf(rt.Now.Add(-time.Hour))
			tc.end(s.Pods[0][0])
			if d := decideOn(s, r); d.Cause != tc.want {
				t.Errorf("cause %q, want %q", d.Cause, tc.want)
			}
		})
	}
}

func TestAClaimedReplicaCompletesOnlyWithAllItsPods(t *testing.T) {
	s := rt.New(rt.Group(), 1)
	r := s.Add(1)
	rt.Hold("claim", 0, r)
	for i, pod := range s.Pods[0] {
		succeed(pod)
		if got, last := decideOn(s, r).Outcome, i == len(r.Pods)-1; (got == replica.Complete) != last || !last && got != replica.Keep {
			t.Errorf("outcome %d with %d pods finished", got, i+1)
		}
	}
}

func TestAPartlyScheduledGroupIsWithdrawnAndTheSeniorLast(t *testing.T) {
	s := rt.New(rt.Group(), 1)
	r := s.Add(1)
	r.Proven = false
	rt.Unschedule(s.Pods[0][1])
	rt.Unschedule(s.Pods[0][3])

	v := s.View(r)
	junior, senior := replica.Recover(s.World, &v, false), replica.Recover(s.World, &v, true)
	if junior.Outcome != replica.Keep || !senior.WakeAt.After(junior.WakeAt) {
		t.Fatalf("outcome %d; junior waits until %s, senior until %s", junior.Outcome, junior.WakeAt, senior.WakeAt)
	}
	s.Now = junior.WakeAt
	d := decideOn(s, junior.Record)
	if d.Cause != replica.CausePartlyScheduled || !d.Record.Backoff.Until.Time().After(s.Now) {
		t.Errorf("cause %q with backoff %+v, want a withdrawal that waits", d.Cause, d.Record.Backoff)
	}
}

func TestGroupsThatKeepGivingUpTogetherReturnFarApart(t *testing.T) {
	s := rt.New(rt.Group(), 8)
	s.Add(8)
	var returns []time.Time
	for _, r := range s.Records {
		r.Proven, r.Backoff = false, &work.Backoff{Failures: 6}
		for _, place := range []int{1, 3} {
			rt.Unschedule(s.Pods[r.Serial][place])
			r.Pods[place].StuckAt = work.MillisOf(rt.Now.Add(-time.Hour))
		}
		returns = append(returns, decideOn(s, r).Record.Backoff.Until.Time())
	}
	if spread := slices.MaxFunc(returns, time.Time.Compare).Sub(slices.MinFunc(returns, time.Time.Compare)); spread < time.Minute {
		t.Errorf("they all return within %s", spread)
	}
}

// crash restarts a pod's container, which exited with code 3, and leaves the pod not Ready.
func crash(pod *corev1.Pod) {
	rt.Unready(pod)
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: "main", RestartCount: replica.Restarts(pod) + 1,
		LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 3, Reason: "Error"}},
	}}
}

func TestAPodThatWasBusyJustInTimeOutlivesTheDeletionOfItsGroup(t *testing.T) {
	s := rt.New(rt.Group(), 1)
	s.Share.Spec.Recovery.Policy = atoll.RecoveryGroupRecreate
	r := s.Add(1)
	s.Pods[0][0].Labels[atoll.LabelBusy] = "true"
	r.State, r.Holder = work.Held, replica.BusyHolder(s.Pods[0], s.Now)
	r.Holder.Late = true
	rt.Terminate(s.Pods[0][1])
	if d := decideOn(s, r); d.Outcome != replica.Repair || d.Record.Pods[0] != r.Pods[0] {
		t.Errorf("outcome %d, and the busy pod has %+v", d.Outcome, d.Record.Pods[0])
	}
}

func TestAGangIsNotWithdrawn(t *testing.T) {
	spec := rt.Group()
	spec.Gang = &atoll.Gang{Scheduler: atoll.GangVolcano}
	s := rt.New(spec, 1)
	r := s.Add(1)
	rt.Unschedule(s.Pods[0][1])
	rt.Unschedule(s.Pods[0][3])
	if v := s.View(r); v.Available || replica.PartlyScheduled(&v) >= 0 {
		t.Error("it is available, or taken to be partly scheduled")
	}
}
