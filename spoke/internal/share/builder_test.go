package share

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
	rt "github.com/atoll-dev/atoll/spoke/internal/replica/replicatest"
)

func TestOnlyARefusalCountsAgainstAMember(t *testing.T) {
	forbidden := func(why string) error { return apierrors.NewForbidden(corev1.Resource("pods"), "pod", errors.New(why)) }
	for err, want := range map[error]string{
		forbidden("exceeded quota: pods"):                                                                  atoll.ReasonQuotaExceeded,
		forbidden(`serviceaccount "runner" not found`):                                                     atoll.ReasonMissingDependency,
		forbidden("violates PodSecurity"):                                                                  atoll.ReasonPodRefused,
		apierrors.NewInternalError(errors.New("failed calling webhook")):                                   atoll.ReasonPodRefused,
		apierrors.NewInternalError(errors.New("etcdserver: request timed out")):                            "",
		&apierrors.StatusError{ErrStatus: metav1.Status{Code: 500, Message: "etcdserver: leader changed"}}: "",
		apierrors.NewTooManyRequests("busy", 1):                                                            "",
		apierrors.NewTimeoutError("slow", 1):                                                               "",
		context.DeadlineExceeded:                                                                           "",
	} {
		if got := refusedFor(errors.Join(err)).Reason; got != want {
			t.Errorf("%v gives reason %q, want %q", err, got, want)
		}
	}
}

// buildRig runs passes of the builder against a server that fails some replicas.
type buildRig struct {
	clock   *clocktesting.FakePassiveClock
	pending []creation
	fail    func(creation) error
	refused map[int64]refusal
	wakeAt  time.Time
}

// newBuildRig returns a rig with one pod to create for each letter, which is its revision.
func newBuildRig(revisions string, fail func(creation) error) *buildRig {
	r := &buildRig{clock: clocktesting.NewFakePassiveClock(rt.Now), fail: fail}
	for serial, hash := range revisions {
		r.pending = append(r.pending, creation{Ref: replica.Ref{Serial: int64(serial)}, revision: string(hash)})
	}
	return r
}

// pass returns the serials that were tried.
func (r *buildRig) pass() (tried []int64, err error) {
	b := builder{before: r.refused, refused: map[int64]refusal{}, env: control.Env{Clock: r.clock, Parallel: func(n, _ int, do func(int)) {
		for i := range n {
			do(i)
		}
	}}}
	err = b.create(r.pending, func(c creation) error {
		tried = append(tried, c.Serial)
		return r.fail(c)
	})
	r.pending = slices.DeleteFunc(r.pending, func(c creation) bool { return slices.Contains(tried, c.Serial) && r.fail(c) == nil })
	r.refused, r.wakeAt = b.refused, b.wakeAt
	return tried, err
}

var errNoAccount = apierrors.NewForbidden(corev1.Resource("pods"), "pod", errors.New(`serviceaccount "runner" not found`))

func refuse(test func(creation) bool) func(creation) error {
	return func(c creation) error {
		if test(c) {
			return errNoAccount
		}
		return nil
	}
}

func TestARefusedReplicaHoldsUpNoOther(t *testing.T) {
	for name, tc := range map[string]struct {
		revisions string
		refused   func(creation) bool
		passes    [][]int64
		hindered  []int64
	}{
		"of its own revision": {"aaaa", func(c creation) bool { return c.Serial == 0 }, [][]int64{{0}, {1, 2, 3}, nil}, []int64{0}},
		"of another revision": {"aaabb", func(c creation) bool { return c.revision == "a" }, [][]int64{{0, 3, 4}, {1}}, []int64{0, 1, 2}},
	} {
		r := newBuildRig(tc.revisions, refuse(tc.refused))
		for i, want := range tc.passes {
			if tried, _ := r.pass(); !slices.Equal(tried, want) {
				t.Errorf("%s: pass %d tried %v, want %v", name, i, tried, want)
			}
		}
		if got := slices.Sorted(maps.Keys(r.refused)); !slices.Equal(got, tc.hindered) {
			t.Errorf("%s: replicas %v count as refused, want %v", name, got, tc.hindered)
		}
	}
}

func TestARefusedReplicaBacksOffUntilItIsAccepted(t *testing.T) {
	refusing := true
	r := newBuildRig("a", refuse(func(creation) bool { return refusing }))
	var delays []int64
	for range 9 {
		_, _ = r.pass()
		delays = append(delays, r.wakeAt.Sub(r.clock.Now()).Milliseconds())
		r.clock.SetTime(r.wakeAt)
	}
	if diff := cmp.Diff([]int64{100, 200, 400, 800, 1600, 3200, 6400, 10000, 10000}, delays); diff != "" {
		t.Error(diff)
	}
	refusing = false
	if _, err := r.pass(); err != nil || len(r.pending)+len(r.refused) > 0 {
		t.Errorf("once accepted, %v is pending and %v refused, with the error %v", r.pending, r.refused, err)
	}
}

func TestARefusalOfEveryReplicaCostsOneCallAndHindersThemAll(t *testing.T) {
	r := newBuildRig(strings.Repeat("a", 500), refuse(func(creation) bool { return true }))
	for range 3 {
		if tried, err := r.pass(); len(tried) != 1 || err == nil || len(r.refused) != 500 {
			t.Fatalf("%d calls left %d replicas hindered, with the error %v", len(tried), len(r.refused), err)
		}
	}
}

func TestAServerThatFailsIsRetriedAndHindersNothing(t *testing.T) {
	r := newBuildRig("aa", func(creation) error { return apierrors.NewInternalError(errors.New("etcdserver: request timed out")) })
	for range 2 {
		if tried, err := r.pass(); !slices.Equal(tried, []int64{0}) || err == nil || len(r.refused) > 0 {
			t.Fatalf("it tried %v and counts %v as refused, with the error %v", tried, r.refused, err)
		}
	}
}
